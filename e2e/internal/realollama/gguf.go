package realollama

import (
	"encoding/binary"
	"math"
	"slices"
)

const (
	ggufVersion   = 3
	ggufAlignment = 32
	tensorFloat32 = 0
)

// The format's codes for the types of metadata values.
const (
	typeUint32  = 4
	typeInt32   = 5
	typeFloat32 = 6
	typeString  = 8
	typeArray   = 9
)

// section is a run of little-endian fields.
type section []byte

func (s *section) uint32(v uint32)   { *s = binary.LittleEndian.AppendUint32(*s, v) }
func (s *section) float32(v float32) { s.uint32(math.Float32bits(v)) }
func (s *section) align()            { *s = append(*s, make([]byte, -len(*s)&(ggufAlignment-1))...) }

func (s *section) size(n int) {
	*s = binary.LittleEndian.AppendUint64(*s, uint64(n)) // #nosec G115 -- never negative
}

func (s *section) string(v string) {
	s.size(len(v))
	*s = append(*s, v...)
}

// gguf builds a model file in memory.
type gguf struct {
	keys, tensors            int
	metadata, index, weights section
}

// key starts a metadata entry and returns the section that its value goes to.
func (g *gguf) key(name string, valueType uint32) *section {
	g.keys++
	g.metadata.string(name)
	g.metadata.uint32(valueType)
	return &g.metadata
}

func (g *gguf) setUint32(name string, v uint32)   { g.key(name, typeUint32).uint32(v) }
func (g *gguf) setFloat32(name string, v float32) { g.key(name, typeFloat32).float32(v) }
func (g *gguf) setString(name, v string)          { g.key(name, typeString).string(v) }

func setArray[T string | float32 | uint32](g *gguf, name string, elementType uint32, values []T, write func(*section, T)) {
	s := g.key(name, typeArray)
	s.uint32(elementType)
	s.size(len(values))
	for _, v := range values {
		write(s, v)
	}
}

// addTensor takes the shape with the row's length first.
func (g *gguf) addTensor(name string, values []float32, shape ...int) {
	g.tensors++
	g.index.string(name)
	g.index.uint32(uint32(len(shape))) // #nosec G115 -- one or two
	for _, n := range shape {
		g.index.size(n)
	}
	g.index.uint32(tensorFloat32)
	g.index.size(len(g.weights))
	for _, v := range values {
		g.weights.float32(v)
	}
	g.weights.align()
}

func (g *gguf) bytes() []byte {
	head := section("GGUF")
	head.uint32(ggufVersion)
	head.size(g.tensors)
	head.size(g.keys)
	head = slices.Concat(head, g.metadata, g.index)
	head.align()
	return slices.Concat(head, g.weights)
}

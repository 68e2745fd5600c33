package buildkit

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
)

// Protobuf's wire types.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

var errMalformed = errors.New("BuildKit sent a malformed message")

// message is an encoded protobuf message. Its methods append a field.
type message []byte

func (m message) bytes(number uint64, value []byte) message {
	m = binary.AppendUvarint(m, number<<3|wireBytes)
	return append(binary.AppendUvarint(m, uint64(len(value))), value...)
}

func (m message) text(number uint64, value string) message { return m.bytes(number, []byte(value)) }

func (m message) varint(number, value uint64) message {
	return binary.AppendUvarint(binary.AppendUvarint(m, number<<3|wireVarint), value)
}

func (m message) textMap(number uint64, values map[string]string) message {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		m = m.bytes(number, message{}.text(1, key).text(2, values[key]))
	}
	return m
}

// fields are the strings and messages in a message, by field number. forge reads no numbers.
type fields map[uint64][]string

// last is the value of a field that is not repeated.
func (f fields) last(number uint64) string {
	if values := f[number]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// each decodes the messages of a repeated field.
func (f fields) each(number uint64, visit func(fields)) error {
	for _, encoded := range f[number] {
		inner, err := decode([]byte(encoded))
		if err != nil {
			return err
		}
		visit(inner)
	}
	return nil
}

func decode(m message) (fields, error) {
	found := fields{}
	for len(m) > 0 {
		key, keySize := binary.Uvarint(m)
		if keySize <= 0 {
			return nil, errMalformed
		}
		m = m[keySize:]
		var size uint64
		switch key & 7 {
		case wireFixed64:
			size = 8
		case wireFixed32:
			size = 4
		case wireVarint, wireBytes:
			value, valueSize := binary.Uvarint(m)
			if valueSize <= 0 {
				return nil, errMalformed
			}
			m = m[valueSize:]
			if key&7 == wireBytes {
				size = value
			}
		default:
			return nil, errMalformed
		}
		if size > uint64(len(m)) {
			return nil, errMalformed
		}
		if key&7 == wireBytes {
			found[key>>3] = append(found[key>>3], string(m[:size]))
		}
		m = m[size:]
	}
	return found, nil
}

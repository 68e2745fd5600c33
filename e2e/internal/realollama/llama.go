package realollama

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

const (
	contextLength = 131072
	width         = 64
	feedForward   = 128
)

// The tokenizer's kinds of token.
const (
	tokenNormal  = 1
	tokenUnknown = 2
	tokenControl = 3
	tokenByte    = 6
)

type vocabulary struct {
	tokens []string
	kinds  []uint32
}

func (v *vocabulary) add(kind uint32, token string) {
	v.tokens = append(v.tokens, token)
	v.kinds = append(v.kinds, kind)
}

// newVocabulary reads any text, byte by byte, and has words only for a space and a to z.
func newVocabulary() vocabulary {
	var v vocabulary
	v.add(tokenUnknown, "<unk>")
	v.add(tokenControl, "<s>")
	v.add(tokenControl, "</s>")
	for b := range 256 {
		v.add(tokenByte, fmt.Sprintf("<0x%02X>", b))
	}
	for _, letter := range "▁abcdefghijklmnopqrstuvwxyz" {
		v.add(tokenNormal, string(letter))
	}
	return v
}

// tinyLlama returns a one-layer model of about 300 KB, the same on every call.
func tinyLlama() []byte {
	var g gguf
	v := newVocabulary()
	describeLayers(&g, v)
	describeTokenizer(&g, v)
	addWeights(&g, v)
	return g.bytes()
}

func describeLayers(g *gguf, v vocabulary) {
	g.setString("general.architecture", "llama")
	g.setUint32("general.file_type", tensorFloat32)
	g.setUint32("llama.context_length", contextLength)
	g.setUint32("llama.embedding_length", width)
	g.setUint32("llama.block_count", 1)
	g.setUint32("llama.feed_forward_length", feedForward)
	g.setUint32("llama.attention.head_count", 1)
	g.setUint32("llama.attention.head_count_kv", 1)
	g.setFloat32("llama.attention.layer_norm_rms_epsilon", 1e-5)
	g.setUint32("llama.rope.dimension_count", width)
	g.setUint32("llama.vocab_size", uint32(len(v.tokens))) // #nosec G115 -- a few hundred
}

func describeTokenizer(g *gguf, v vocabulary) {
	g.setString("tokenizer.ggml.model", "llama")
	g.setUint32("tokenizer.ggml.unknown_token_id", 0)
	g.setUint32("tokenizer.ggml.bos_token_id", 1)
	g.setUint32("tokenizer.ggml.eos_token_id", 2)
	setArray(g, "tokenizer.ggml.tokens", typeString, v.tokens, (*section).string)
	setArray(g, "tokenizer.ggml.scores", typeFloat32, make([]float32, len(v.tokens)), (*section).float32)
	setArray(g, "tokenizer.ggml.token_type", typeInt32, v.kinds, (*section).uint32)
}

func addWeights(g *gguf, v vocabulary) {
	random := rand.New(rand.NewPCG(1, 1)) // #nosec G404 -- meant to repeat
	noise := func(n int) []float32 {
		values := make([]float32, n)
		for i := range values {
			values[i] = float32(random.NormFloat64() * 0.02)
		}
		return values
	}

	// The first dimension is always on, and counts against all but normal
	// tokens. So only letters come out, and a reply is valid UTF-8.
	size := len(v.tokens)
	embedding, output := noise(width*size), noise(width*size)
	for token, kind := range v.kinds {
		embedding[token*width] = 1
		if kind != tokenNormal {
			output[token*width] = -5
		}
	}
	g.addTensor("token_embd.weight", embedding, width, size)
	g.addTensor("output.weight", output, width, size)

	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		g.addTensor(name+".weight", slices.Repeat([]float32{1}, width), width)
	}
	for _, name := range []string{"q", "k", "v", "output"} {
		g.addTensor("blk.0.attn_"+name+".weight", noise(width*width), width, width)
	}
	g.addTensor("blk.0.ffn_gate.weight", noise(width*feedForward), width, feedForward)
	g.addTensor("blk.0.ffn_up.weight", noise(width*feedForward), width, feedForward)
	g.addTensor("blk.0.ffn_down.weight", noise(width*feedForward), feedForward, width)
}

package dialect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"forge/pkg/gateway/refusal"
)

// The limits on a request's shape. A tool's schema nests a few dozen levels at most, and a message has a handful of keys.
const (
	MaxDepth = 128
	MaxKeys  = 1024
)

func malformed(reason string) *refusal.Refusal {
	return refusal.New("malformed", "the request cannot be checked: "+reason, "Send one JSON object in UTF-8, with each key once and in lower case.")
}

// object is one JSON object, with the key that it or its array lies under.
type object struct {
	under string
	// depth counts the objects around it.
	depth int
	// fields has the decisive keys, each with its value if that is no object or array.
	fields map[string]json.Token
	noted  noted
}

// noted has the values that an Outline is made from, as they stand in the body. No rule depends on them.
type noted struct{ role, id, text, maxTokens []byte }

func (n *noted) take(key string, value []byte) {
	switch isText := bytes.HasPrefix(value, []byte(`"`)); key {
	case "role":
		n.role = value
	case "tool_use_id", "tool_call_id", "call_id":
		n.id = value
	case "max_tokens":
		n.maxTokens = value
	case "text", "content", "prompt", "input":
		if isText {
			n.text = value
		}
	}
}

// walker reads a request once, and shows visit each object that the server would act on.
type walker struct {
	body    []byte
	decoder *json.Decoder
	visit   func(object)
}

func walk(body []byte, visit func(object)) *refusal.Refusal {
	switch {
	case nestsTooDeep(body):
		return malformed(fmt.Sprintf("it nests more than %d levels deep", MaxDepth))
	case !utf8.Valid(body) || !json.Valid(body) || bytes.TrimSpace(body)[0] != '{':
		return malformed("it is not one JSON object")
	}
	w := walker{body: body, decoder: json.NewDecoder(bytes.NewReader(body)), visit: visit}
	w.decoder.UseNumber()
	_, refused := w.value("", 0)
	return refused
}

func nestsTooDeep(body []byte) bool {
	depth, inString := 0, false
	for i := 0; i < len(body) && depth <= MaxDepth; i++ {
		switch b := body[i]; {
		case inString && b == '\\':
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			depth--
		}
	}
	return depth > MaxDepth
}

// value reads one value and returns its first token. The body is valid JSON, so the decoder cannot fail.
func (w walker) value(under string, depth int) (json.Token, *refusal.Refusal) {
	token, _ := w.decoder.Token()
	switch token {
	case json.Delim('{'):
		return token, w.object(object{under: under, depth: depth, fields: map[string]json.Token{}})
	case json.Delim('['):
		for w.decoder.More() {
			if _, refused := w.value(under, depth); refused != nil {
				return nil, refused
			}
		}
		_, _ = w.decoder.Token()
	}
	return token, nil
}

func (w walker) object(o object) *refusal.Refusal {
	for seen := map[string]bool{}; w.decoder.More(); {
		token, _ := w.decoder.Token()
		key, _ := token.(string)
		folded := fold(key)
		// Go's parser takes the last of two keys and ignores case. Others, and other parts of Ollama, do not.
		if seen[folded] || (folded != key && decisive(folded)) {
			return malformed(fmt.Sprintf("the key %.50q is ambiguous", key))
		}
		seen[folded] = true
		if len(seen) > MaxKeys {
			return malformed(fmt.Sprintf("an object has more than %d keys", MaxKeys))
		}
		start := w.decoder.InputOffset()
		if opaque(o, key) {
			_ = w.decoder.Decode(&skipped{})
		} else if value, refused := w.value(folded, o.depth+1); refused != nil {
			return refused
		} else if decisive(key) {
			o.fields[key] = value
		}
		o.noted.take(key, bytes.TrimLeft(w.body[start:w.decoder.InputOffset()], ": \t\r\n"))
	}
	_, _ = w.decoder.Token()
	w.visit(o)
	return nil
}

// opaque reports whether a key holds the client's own data, such as a tool's schema or arguments, which no server acts on.
func opaque(in object, key string) bool {
	switch key {
	case "input_schema", "input_examples", "parameters", "arguments", "schema", "format", "metadata", "logit_bias", "text", "data", "images":
		return true
	}
	return key == "input" && in.under == "content"
}

// fold gives one spelling to all keys that Go's parser takes for the same, such as tools and toolſ.
func fold(key string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, key)
}

// skipped is a JSON value that is read and not kept.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

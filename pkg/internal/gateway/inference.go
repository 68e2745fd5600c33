package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"forge/pkg/internal/ollama"
)

// checkInference allows a request for the session's model whose tools all run in the sandbox.
// Another name could be a cloud model, and a search tool makes Ollama itself go online.
func checkInference(body []byte, model string) *refusal {
	unreadable := func(err error) *refusal {
		return malformed("the request cannot be checked: "+err.Error(), "Send one JSON object, with each key once and in lower case.")
	}
	if !json.Valid(body) {
		return unreadable(errors.New("it is not JSON"))
	}
	named, err := member[string](body, "model")
	if err != nil {
		return unreadable(err)
	}
	if !ollama.SameModel(named, model) {
		return refuse("model", fmt.Sprintf("%.100q is not this session's model", named), fmt.Sprintf("Use %s.", model))
	}
	tools, err := member[[]json.RawMessage](body, "tools")
	if err != nil {
		return unreadable(err)
	}
	for _, tool := range tools {
		kind, err := member[string](tool, "type")
		if err != nil {
			return unreadable(err)
		}
		if kind != "" && kind != "function" && kind != "custom" {
			return refuse("server-tool", fmt.Sprintf("a tool of type %.100q would run outside the sandbox", kind), "Offer only tools that the client runs.")
		}
	}
	return nil
}

// member decodes one key of a JSON object. Parsers disagree on a key that is repeated or in another case,
// Ollama's own among them, so either is an error.
func member[T any](object []byte, name string) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return value, errors.New("an object was expected")
	}
	for seen := false; decoder.More(); {
		token, err := decoder.Token()
		if err != nil {
			return value, err
		}
		switch key, _ := token.(string); {
		case !strings.EqualFold(key, name):
			err = decoder.Decode(&skipped{})
		case seen || key != name:
			err = fmt.Errorf("the key %q is ambiguous", name)
		default:
			seen, err = true, decoder.Decode(&value)
		}
		if err != nil {
			return value, err
		}
	}
	return value, nil
}

// skipped is a JSON value that is read and not kept.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

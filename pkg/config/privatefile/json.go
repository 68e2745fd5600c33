package privatefile

import (
	"bytes"
	"encoding/json"
)

// WriteJSON is Write for a value.
func WriteJSON[T any](path string, value T) error { return replaceJSON(path, value, true) }

// WriteVolatileJSON is WriteVolatile for a value.
func WriteVolatileJSON[T any](path string, value T) error { return replaceJSON(path, value, false) }

func replaceJSON[T any](path string, value T, durable bool) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return replace(path, bytes.NewReader(encoded), durable)
}

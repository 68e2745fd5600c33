package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/ollama/ollama/anthropic"
	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/openai"
)

type versionResponse struct {
	Version string `json:"version"`
}

type errorResponse struct {
	Error string `json:"error"`
}

type response interface {
	versionResponse | errorResponse | api.ListResponse | api.ProcessResponse | api.ShowResponse | api.GenerateResponse |
		anthropic.MessagesResponse | anthropic.ErrorResponse | openai.ErrorResponse | openai.ChatCompletion | openai.ResponsesResponse
}

func writeJSON[T response](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	// A failure here means that the client has gone.
	_ = json.NewEncoder(w).Encode(body)
}

// writeEvent sends one event of a stream. The chat dialect's have no name.
func writeEvent(w http.ResponseWriter, name string, data []byte) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		_, _ = fmt.Fprintf(w, "event: %s\n", name)
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}

package scripted

import (
	"encoding/json"
	"net/http"

	"github.com/ollama/ollama/anthropic"
	"github.com/ollama/ollama/api"
)

type versionResponse struct {
	Version string `json:"version"`
}

type errorResponse struct {
	Error string `json:"error"`
}

type response interface {
	versionResponse | errorResponse | api.ListResponse | api.ProcessResponse | api.ShowResponse | api.GenerateResponse |
		anthropic.MessagesResponse | anthropic.ErrorResponse
}

func writeJSON[T response](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	// A failure here means that the client has gone.
	_ = json.NewEncoder(w).Encode(body)
}

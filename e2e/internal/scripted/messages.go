package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/ollama/ollama/anthropic"
	"github.com/ollama/ollama/api"
)

const bytesPerToken = 4

// messages serves the Anthropic dialect through Ollama's own converters, so
// that an agent reads what it would read from the real server.
func (s *Server) messages(w http.ResponseWriter, r *http.Request) {
	var req anthropic.MessagesRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	chat, err := anthropic.FromMessagesRequest(req)
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	m, err := s.find(req.Model)
	if err != nil {
		refuse(w, http.StatusNotFound, err.Error())
		return
	}
	if len(req.Tools) > 0 && !m.Tools {
		refuse(w, http.StatusBadRequest, m.taggedName()+" does not support tools")
		return
	}
	s.load(m)

	results := resultsIn(chat.Messages)
	s.keepResults(results)
	step := s.step(req.Tools, len(results))
	reply := api.ChatResponse{
		Model:      req.Model,
		Message:    step.message(),
		Done:       true,
		DoneReason: "stop",
		Metrics: api.Metrics{
			PromptEvalCount: max(1, anthropic.EstimateInputTokens(req)),
			EvalCount:       1 + len(step.Bash+step.Text)/bytesPerToken,
		},
	}
	if req.Stream {
		stream(w, reply)
		return
	}
	writeJSON(w, http.StatusOK, anthropic.ToMessagesResponse(anthropic.GenerateMessageID(), reply))
}

func stream(w http.ResponseWriter, reply api.ChatResponse) {
	w.Header().Set("Content-Type", "text/event-stream")
	converter := anthropic.NewStreamConverter(anthropic.GenerateMessageID(), reply.Model, reply.PromptEvalCount)
	for _, event := range converter.Process(reply) {
		data, err := json.Marshal(event.Data)
		if err != nil {
			return
		}
		if _, err := fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event.Event, data); err != nil {
			return
		}
		_ = http.NewResponseController(w).Flush()
	}
}

func refuse(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, anthropic.NewError(status, message))
}

package scripted

import (
	"slices"

	"github.com/ollama/ollama/api"
)

type toolResult struct {
	callID, text string
}

// ToolResults returns the text of each tool result that an agent sent back, in order, once each.
func (s *Server) ToolResults() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var texts []string
	for _, result := range s.results {
		texts = append(texts, result.text)
	}
	return texts
}

// keepResults stores the results that are new: every request repeats the whole conversation.
func (s *Server) keepResults(results []toolResult) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, result := range results {
		if !slices.ContainsFunc(s.results, func(kept toolResult) bool { return kept.callID == result.callID }) {
			s.results = append(s.results, result)
		}
	}
}

func resultsIn(conversation []api.Message) []toolResult {
	var results []toolResult
	for _, message := range conversation {
		if message.Role == "tool" {
			results = append(results, toolResult{callID: message.ToolCallID, text: message.Content})
		}
	}
	return results
}

package scripted

import (
	"strings"

	"github.com/ollama/ollama/api"
)

type cue struct {
	phrase string
	script []Step
}

// On begins another script whenever the model is told something that holds phrase. The first phrase that fits counts.
func (s *Server) On(phrase string, script ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cues = append(s.cues, cue{phrase, script})
}

// remaining returns the steps that a conversation has not yet taken: each tool result is one step done.
func (s *Server) remaining(conversation []api.Message) []Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	steps := s.script
	for _, message := range conversation {
		if message.Role == "tool" && len(steps) > 0 {
			steps = steps[1:]
		}
		for _, c := range s.cues {
			if message.Role != "assistant" && strings.Contains(message.Content, c.phrase) {
				steps = c.script
				break
			}
		}
	}
	return steps
}

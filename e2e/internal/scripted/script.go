package scripted

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/ollama/ollama/anthropic"
	"github.com/ollama/ollama/api"
)

const (
	bashTool = "Bash"
	// defaultText answers whatever the script does not.
	defaultText = "Done."
)

// Step is one reply: a call of the Bash tool or, when Bash is empty, the final text.
type Step struct {
	Bash string
	Text string // with Bash, what the model says before the call
}

// step picks the reply from the conversation alone: each tool result in it is one step done.
func (s *Server) step(tools []anthropic.Tool, done int) Step {
	// Side requests, such as for a title, offer no tools and must not run the script.
	offersBash := slices.ContainsFunc(tools, func(t anthropic.Tool) bool { return t.Name == bashTool })
	if !offersBash || done >= len(s.script) {
		return Step{}
	}
	return s.script[done]
}

func (s Step) message() api.Message {
	if s.Bash == "" {
		return api.Message{Role: "assistant", Content: cmp.Or(s.Text, defaultText)}
	}
	arguments := api.NewToolCallFunctionArguments()
	arguments.Set("command", s.Bash)
	return api.Message{Role: "assistant", Content: s.Text, ToolCalls: []api.ToolCall{{
		// Random, so that the results of two sessions are told apart.
		ID:       "call_" + rand.Text(),
		Function: api.ToolCallFunction{Name: bashTool, Arguments: arguments},
	}}}
}

package scripted_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ollama/ollama/anthropic"

	"forge/e2e/internal/scripted"
)

func TestSessionsEachFollowTheScript(t *testing.T) {
	server := start(t, scripted.Step{Bash: "one"}, scripted.Step{Bash: "two"}, scripted.Step{Text: "finished"})
	first, second := newSession("Bash"), newSession("Bash")

	got := []string{
		turn(t, server, first), turn(t, server, second), turn(t, server, newSession("Read")),
		turn(t, server, first), turn(t, server, first), turn(t, server, second),
	}

	if want := []string{"$ one", "$ one", "Done.", "$ two", "finished", "$ two"}; !slices.Equal(got, want) {
		t.Errorf("replies = %q, want %q", got, want)
	}
	if got, want := server.ToolResults(), []string{"ran one", "ran two", "ran one"}; !slices.Equal(got, want) {
		t.Errorf("tool results = %q, want %q", got, want)
	}
}

func TestRefusedRequestsAreRecorded(t *testing.T) {
	server := start(t)
	const body = `{"model":"other"}`
	resp, err := http.Post(server.URL()+"/api/pull", "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()

	if resp.StatusCode != http.StatusNotFound {
		t.Errorf("status = %d, want 404", resp.StatusCode)
	}
	if got := server.Requests(); len(got) != 1 || got[0].Path != "/api/pull" || string(got[0].Body) != body {
		t.Errorf("requests = %q, want the pull alone", got)
	}
}

func start(t *testing.T, script ...scripted.Step) *scripted.Server {
	t.Helper()
	server, err := scripted.Start([]scripted.Model{{Name: "coder", Tools: true}}, script...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func newSession(tool string) *anthropic.MessagesRequest {
	return &anthropic.MessagesRequest{
		Model:     "coder",
		MaxTokens: 100,
		Tools:     []anthropic.Tool{{Name: tool}},
		Messages:  []anthropic.MessageParam{{Role: "user", Content: []anthropic.ContentBlock{{Type: "text", Text: new("go")}}}},
	}
}

// turn plays the agent for one request. It returns the reply's text, or "$ " and its command.
func turn(t *testing.T, server *scripted.Server, session *anthropic.MessagesRequest) string {
	t.Helper()
	body, err := json.Marshal(session)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.Post(server.URL()+"/v1/messages?beta=true", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	var reply anthropic.MessagesResponse
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil || len(reply.Content) != 1 {
		t.Fatalf("%s: reply %+v, error %v", resp.Status, reply, err)
	}

	block := reply.Content[0]
	if block.Type == "text" {
		return *block.Text
	}
	command, _ := block.Input.ToMap()["command"].(string)
	result := anthropic.ContentBlock{Type: "tool_result", ToolUseID: block.ID, Content: "ran " + command}
	session.Messages = append(session.Messages,
		anthropic.MessageParam{Role: "assistant", Content: reply.Content},
		anthropic.MessageParam{Role: "user", Content: []anthropic.ContentBlock{result}})
	return "$ " + command
}

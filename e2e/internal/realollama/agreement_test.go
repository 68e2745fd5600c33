package realollama_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ollama/ollama/anthropic"
	"github.com/ollama/ollama/api"

	"forge/e2e/internal/realollama"
	"forge/e2e/internal/scripted"
)

// probe is a request, and the part of its answer that forge relies on.
type probe struct {
	name       string
	host       string
	path, body string // with no body, a GET
	status     int
	read       func(body []byte) (string, error)
	want       string
}

func TestScriptedServerAgreesWithOllama(t *testing.T) {
	const tools, plain = realollama.ToolModel, realollama.PlainModel
	ollama := realollama.Start(t)
	standIn, err := scripted.Start([]scripted.Model{{Name: tools, Tools: true}, {Name: plain}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(standIn.Close)

	show := func(model string) string { return fmt.Sprintf(`{"model":%q}`, model) }
	ask := func(model string, stream bool) string {
		return fmt.Sprintf(`{"model":%q,"stream":%t,"max_tokens":4,"messages":[{"role":"user","content":"hello"}],
			"tools":[{"name":"Bash","input_schema":{"type":"object"}}]}`, model, stream)
	}
	probes := []probe{
		{"root", "", "/", "", 200, text, "Ollama is running"},
		{"tags", "", "/api/tags", "", 200, names, plain + ":latest " + tools + ":latest"},
		{"nothing loaded", "", "/api/ps", "", 200, text, `{"models":[]}`},
		{"show with tools", "", "/api/show", show(tools), 200, abilities, "[completion tools] 131072"},
		{"show without tools", "", "/api/show", show(plain), 200, abilities, "[completion] 131072"},
		{"show with a tag", "", "/api/show", show(plain + ":latest"), 200, abilities, "[completion] 131072"},
		{"show unknown", "", "/api/show", show("absent"), 404, text, `{"error":"model 'absent' not found"}`},
		{"foreign host", "models.example:11434", "/api/tags", "", 403, text, ""},
		{"local host", "forge.localhost", "/", "", 200, text, "Ollama is running"},
		{"count tokens", "", "/v1/messages/count_tokens", ask(tools, false), 404, text, "404 page not found"},
		{"ask unknown", "", "/v1/messages", ask("absent", false), 404, errorType, "not_found_error"},
		{"ask without tools", "", "/v1/messages", ask(plain, false), 400, errorType, "invalid_request_error"},
		{"ask", "", "/v1/messages", ask(tools, false), 200, usage, "input true, output true"},
		{"ask for a stream", "", "/v1/messages", ask(tools, true), 200, events,
			"message_start content_block_start content_block_delta content_block_stop message_delta message_stop"},
		{"loaded", "", "/api/ps", "", 200, names, tools + ":latest"},
	}
	for _, p := range probes {
		t.Run(p.name+"/real", func(t *testing.T) { p.check(t, ollama.URL()) })
		t.Run(p.name+"/scripted", func(t *testing.T) { p.check(t, standIn.URL()) })
	}
}

func (p probe) check(t *testing.T, server string) {
	method := http.MethodPost
	if p.body == "" {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(t.Context(), method, server+p.path, strings.NewReader(p.body))
	if err != nil {
		t.Fatal(err)
	}
	req.Host = cmp.Or(p.host, req.Host)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := p.read(body); err != nil || resp.StatusCode != p.status || got != p.want {
		t.Errorf("got %d %q (error %v), want %d %q\nbody: %s", resp.StatusCode, got, err, p.status, p.want, body)
	}
}

func text(body []byte) (string, error) { return strings.TrimSpace(string(body)), nil }

func names(body []byte) (string, error) {
	var list api.ListResponse
	err := json.Unmarshal(body, &list)
	var found []string
	for _, m := range list.Models {
		found = append(found, m.Name)
	}
	slices.Sort(found)
	return strings.Join(found, " "), err
}

func abilities(body []byte) (string, error) {
	var show api.ShowResponse
	err := json.Unmarshal(body, &show)
	slices.Sort(show.Capabilities)
	return fmt.Sprint(show.Capabilities, show.ModelInfo["llama.context_length"]), err
}

func errorType(body []byte) (string, error) {
	var refusal anthropic.ErrorResponse
	err := json.Unmarshal(body, &refusal)
	return refusal.Error.Type, err
}

func usage(body []byte) (string, error) {
	var reply anthropic.MessagesResponse
	err := json.Unmarshal(body, &reply)
	return fmt.Sprintf("input %t, output %t", reply.Usage.InputTokens > 0, reply.Usage.OutputTokens > 0), err
}

// events names the events of a stream, each run of one kind once.
func events(body []byte) (string, error) {
	var kinds []string
	for _, match := range regexp.MustCompile(`(?m)^event: (\w+)$`).FindAllSubmatch(body, -1) {
		kinds = append(kinds, string(match[1]))
	}
	return strings.Join(slices.Compact(kinds), " "), nil
}

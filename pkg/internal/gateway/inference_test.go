package gateway

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestInferenceRules(t *testing.T) {
	for _, c := range []struct{ body, rule string }{
		{`{"model":"coder"}`, ""},
		{`{"messages":[{"model":"other","type":"web_search"}],"model":"Coder:latest","tools":null}`, ""},
		{`{"model":"coder","tools":[{"name":"web_search"},{"type":"function"},{"type":"custom"}]}`, ""},
		{`{}`, "model"},
		{`{"model":"other"}`, "model"},
		{`{"model":"coder:cloud"}`, "model"},
		{`{"model":"coder","tools":[{"type":"function"},{"type":"web_search_20250305"}]}`, "server-tool"},
		{`{"model":"coder","model":"other"}`, "malformed"},
		{`{"model":"coder","mod\u0065l":"other"}`, "malformed"},
		{`{"model":"coder","MODEL":"other"}`, "malformed"},
		{`{"model":"coder","tool\u017f":[{"type":"web_search"}]}`, "malformed"},
		{`{"model":"coder","tools":[{"Type":"web_search"}]}`, "malformed"},
		{`{"model":"coder","tools":{"type":"web_search"}}`, "malformed"},
		{`{"model":"coder"}{"model":"other"}`, "malformed"},
		{`{"model":["coder"]}`, "malformed"},
		{`["model","coder"]`, "malformed"},
		{``, "malformed"},
	} {
		if got := ruleOf(checkInference([]byte(c.body), "coder")); got != c.rule {
			t.Errorf("%s: got %q, want %q", c.body, got, c.rule)
		}
	}
}

// Ollama decodes with encoding/json, so what that finds in a request is what would run.
func TestAnAllowedRequestMeansTheSameToOllama(t *testing.T) {
	members := rapid.SampledFrom([]string{
		`"model":"coder"`, `"tools":[{"type":"function"}]`, `"stream":true`, `"options":{"model":"other"}`,
		`"model":"other"`, `"Model":"other"`, `"model":null`, `"tools":[]`, `"tools":[{}]`, `"tools":[{"type":"web_search"}]`,
		`"TOOLS":[{"type":"web_search"}]`, `"tool\u017f":[{"type":"web_search"}]`, `"tools":[{"type":"function","TYPE":"web_search"}]`,
		`"tools":[{"type":"web_search","type":null}]`,
	})
	allowed := 0
	rapid.Check(t, func(t *rapid.T) {
		body := []byte("{" + strings.Join(rapid.SliceOfN(members, 1, 4).Draw(t, "members"), ",") + "}")
		if checkInference(body, "coder") != nil {
			return
		}
		allowed++
		var request struct {
			Model string
			Tools []struct{ Type string }
		}
		if err := json.Unmarshal(body, &request); err != nil || request.Model != "coder" || len(request.Tools) > 0 && request.Tools[0].Type == "web_search" {
			t.Fatalf("%s was allowed, and means %+v, %v", body, request, err)
		}
	})
	if allowed == 0 {
		t.Error("no request was allowed")
	}
}

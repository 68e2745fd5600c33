package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAServerDecidesItsMachineAndTheWorkstationItsSession(t *testing.T) {
	environ := func(t *rapid.T, side string) []string {
		return rapid.SliceOfDistinct(rapid.SampledFrom([]string{
			"FORGE_OLLAMA_URL=" + side, "OLLAMA_HOST=" + side, "FORGE_GITHUB_TOKEN=" + side, "FORGE_OCI_RUNTIME=" + side, "FORGE_AGENT_MODEL=" + side,
		}), rapid.ID).Draw(t, side)
	}
	rapid.Check(t, func(t *rapid.T) {
		own := environ(t, "laptop")
		before, _ := Load(nil, append(own, "FORGE_SERVER=gpu"))
		here, _ := Load(nil, append(own, "FORGE_SERVER=gpu"))
		there, err := Load(nil, environ(t, "tower"))
		if err != nil {
			t.Fatal(err)
		}
		notices := strings.Join(here.Adopt(there.ServerSide()), "\n")
		runtime := there.OCIRuntime
		if before.OCIRuntime != "" {
			runtime = "laptop"
		}
		if here.OllamaURL != there.OllamaURL || here.GitHubToken != there.GitHubToken || here.Model != before.Model || here.OCIRuntime != runtime {
			t.Fatalf("got %+v", here.Settings)
		}
		for _, key := range []string{"FORGE_OLLAMA_URL", "FORGE_GITHUB_TOKEN"} {
			if told := strings.Contains(notices, key); told != slices.Contains(own, key+"=laptop") {
				t.Fatalf("for %s, the notices are %q", key, notices)
			}
		}
		if len(here.Entries) != len(before.Entries) || strings.Contains(fmt.Sprint(here.Entries), "TOKEN tower") {
			t.Fatalf("the entries are %v", here.Entries)
		}
	})
}

package config

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/text/problem"
)

func TestValuesAreReadAsPeopleWriteThem(t *testing.T) {
	for variable, set := range map[string]func(*Settings){
		"FORGE_AGENT=Aider":              func(s *Settings) { s.Agent = "aider" },
		"FORGE_AGENT_MODEL= Qwen3:8B ":   func(s *Settings) { s.Model = "Qwen3:8B" },
		"FORGE_AGENT_MEM_LIMIT=64m":      func(s *Settings) { s.Memory = 64 << 20 },
		"FORGE_AGENT_MEM_LIMIT=1.5 GB":   func(s *Settings) { s.Memory = 3 << 29 },
		"FORGE_AGENT_MEM_LIMIT=8GiB":     func(s *Settings) { s.Memory = 8 << 30 },
		"FORGE_AGENT_CPUS=1.5":           func(s *Settings) { s.CPUs = 1.5 },
		"FORGE_AGENT_PIDS_LIMIT=64":      func(s *Settings) { s.PIDs = 64 },
		"FORGE_PORT=65535":               func(s *Settings) { s.Port = 65535 },
		"FORGE_REVIEW_HOST=LocalHost":    func(s *Settings) { s.ReviewHost = "localhost" },
		"FORGE_TERMINAL_PASSTHROUGH=Yes": func(s *Settings) { s.TerminalPassthrough = true },
	} {
		want := mustLoad(t, nil, nil).Settings
		set(&want)
		if got := mustLoad(t, nil, []string{variable}).Settings; !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v", variable, got)
		}
	}
}

func TestABadValueNamesItsKeyAndSource(t *testing.T) {
	for _, variable := range []string{
		"FORGE_AGENT=two words", "FORGE_AGENT_MEM_LIMIT=4", "FORGE_AGENT_MEM_LIMIT=lots", "FORGE_AGENT_MEM_LIMIT=-4g",
		"FORGE_AGENT_CPUS=1,5", "FORGE_AGENT_CPUS=NaN", "FORGE_AGENT_CPUS=0", "FORGE_AGENT_PIDS_LIMIT=63", "FORGE_PORT=0", "FORGE_PORT=65536",
		"FORGE_REVIEW_HOST=localhost:3000", "FORGE_TERMINAL_PASSTHROUGH=maybe",
		"OLLAMA_HOST=ftp://box.test", "OLLAMA_HOST=http://", "OLLAMA_HOST=box.test:99999", "OLLAMA_HOST=ann@box.test",
	} {
		_, err := Load(nil, []string{variable})
		name, _, _ := strings.Cut(variable, "=")
		if err == nil || !strings.HasPrefix(err.Error(), name+" ") || !strings.HasSuffix(err.Error(), "the environment") || problem.From(err).Remedy == "" {
			t.Errorf("%s gave %v", variable, err)
		}
	}
}

func TestOllamasAddressForms(t *testing.T) {
	for text, want := range map[string]string{
		"box.test":                 "http://box.test:11434",
		"box.test:1":               "http://box.test:1",
		":1234":                    "http://127.0.0.1:1234",
		"0.0.0.0":                  "http://127.0.0.1:11434",
		"http://0.0.0.0:11434/":    "http://127.0.0.1:11434",
		"::":                       "http://[::1]:11434",
		"::1":                      "http://[::1]:11434",
		"[::1]":                    "http://[::1]:11434",
		"http://[::1]":             "http://[::1]",
		"HTTPS://box.test/ollama/": "https://box.test/ollama",
	} {
		if got, err := ollamaURL(text); got != want || err != nil {
			t.Errorf("%s gave %s, %v", text, got, err)
		}
	}
}

func TestAnAcceptedAddressReadsBackUnchanged(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"http://", "https://", "box", ".test", "0.0.0.0", "[::1]", "::", ":", "80", "/", "a b", "%20", "?", "#"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 5).Draw(t, "pieces"), "")
		if first, err := ollamaURL(text); err == nil {
			if second, err := ollamaURL(first); second != first || err != nil {
				t.Fatalf("%q gave %q, which gave %q, %v", text, first, second, err)
			}
		}
	})
}

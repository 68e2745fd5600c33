package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"forge/pkg/text/problem"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.env")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, flags []Entry, environ []string, files ...string) Loaded {
	t.Helper()
	loaded, err := Load(flags, environ, files...)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestDefaultsNeedNoFile(t *testing.T) {
	got := mustLoad(t, nil, nil, filepath.Join(t.TempDir(), "absent.env"))
	if got.Agent != "claude" || got.OllamaURL != "http://127.0.0.1:11434" || got.Memory != 4<<30 || got.PIDs != 4096 || got.Port != 0 || got.Warnings != nil {
		t.Errorf("got %+v", got)
	}
}

func TestTheFirstSourceWins(t *testing.T) {
	repository := save(t, "FORGE_AGENT=c\nFORGE_AGENT_MODEL=c\nFORGE_GITHUB_OWNER=old\nFORGE_GITHUB_OWNER=c\n")
	user := save(t, "FORGE_AGENT=d\nFORGE_AGENT_MODEL=d\nFORGE_GITHUB_OWNER=d\nFORGE_GITHUB_REPO=d\n")
	flags := []Entry{{Key: "FORGE_AGENT", Value: "a", Source: "--agent"}}
	got := mustLoad(t, flags, []string{"FORGE_AGENT=b", "FORGE_AGENT_MODEL=b", "FORGE_GITHUB_OWNER="}, repository, user)
	if got.Agent != "a" || got.Model != "b" || got.GitHubOwner != "c" || got.GitHubRepo != "d" {
		t.Errorf("got %+v", got.Settings)
	}
	if want := (Entry{"FORGE_GITHUB_OWNER", "c", repository + ", line 4"}); !slices.Contains(got.Entries, want) {
		t.Errorf("%v is not among %v", want, got.Entries)
	}
}

func TestForgesOwnKeyBeatsOllamas(t *testing.T) {
	environ := []string{"OLLAMA_HOST=shell.test"}
	if got := mustLoad(t, nil, environ).OllamaURL; got != "http://shell.test:11434" {
		t.Errorf("alone, got %s", got)
	}
	if got := mustLoad(t, nil, environ, save(t, "FORGE_OLLAMA_URL=file.test")).OllamaURL; got != "http://file.test:11434" {
		t.Errorf("with the file, got %s", got)
	}
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	settings := [][2]string{
		{"FORGE_AGENT", "aider"}, {"FORGE_AGENT_MODEL", "qwen3:8b"}, {"FORGE_PORT", "3100"},
		{"FORGE_OLLAMA_URL", "http://box.test:1234"}, {"FORGE_GITHUB_OWNER", ""},
	}
	want := mustLoad(t, nil, nil).Settings
	want.Agent, want.Model, want.Port, want.OllamaURL = "aider", "qwen3:8b", 3100, "http://box.test:1234"
	path := save(t, "")
	rapid.Check(t, func(t *rapid.T) {
		oneOf := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
		var lines []string
		for _, setting := range settings {
			quote := oneOf("quote", "", `"`, "'")
			lines = append(lines,
				oneOf("filler", "", " \t", "# FORGE_PORT=1", "  # it's \"$5", "PATH=$PATH:/opt"),
				oneOf("prefix", "", "  ", "\t", "export ")+oneOf("key", setting[0], strings.ToLower(setting[0]))+oneOf("equals", "=", " = ", ": ")+
					quote+setting[1]+quote+oneOf("suffix", "", " ", "\u00a0", " # note", " #note", "\t# it's #2, $5"))
		}
		newline := oneOf("newline", "\n", "\r\n", "\r")
		content := oneOf("mark", "", "\ufeff") + strings.Join(lines, newline) + oneOf("end", "", newline)
		if strings.HasPrefix(content, "\ufeff") && rapid.Bool().Draw(t, "UTF-16") {
			content, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(content)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Load(nil, nil, path); err != nil || !reflect.DeepEqual(got.Settings, want) || got.Warnings != nil {
			t.Fatalf("%q gave %+v, %q, %v", content, got.Settings, got.Warnings, err)
		}
	})
}

func TestALineThatCannotBeReadIsNamedButNotQuoted(t *testing.T) {
	for _, line := range []string{
		`FORGE_AGENT_API_KEY="secret`, "FORGE_AGENT_API_KEY secret", "secret", "=secret", "[secret]",
		"set FORGE_AGENT_API_KEY=secret", "FORGE_OLLAMA_URL=http://$SECRET:11434", `FORGE_AGENT_MODEL="${secret}"`,
		"FORGE_AGENT_MODEL=\u201csecret\u201d",
	} {
		path := save(t, "FORGE_PORT=3100\n"+line+"\n")
		_, err := Load(nil, nil, path)
		if err == nil {
			t.Errorf("%s was accepted", line)
			continue
		}
		got := problem.From(err)
		if !strings.Contains(got.Cause, path+", line 2") || got.Remedy == "" || strings.Contains(strings.ToLower(got.Cause+got.Remedy), "secret") {
			t.Errorf("%s gave %+v", line, got)
		}
	}
}

func TestSingleQuotesKeepEveryCharacter(t *testing.T) {
	if got := mustLoad(t, nil, nil, save(t, "FORGE_AGENT_MODEL='a$B#c'")).Model; got != "a$B#c" {
		t.Errorf("got %q", got)
	}
}

func TestAFolderInPlaceOfTheFileIsNamed(t *testing.T) {
	dir := t.TempDir()
	if _, err := Load(nil, nil, dir); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
}

func TestKeysWithNoEffectGetAWarning(t *testing.T) {
	for line, want := range map[string]string{
		"FORGE_MODEL=x":              "did you mean FORGE_AGENT_MODEL?",
		"FORGE_AGENT_MODELS=x":       "did you mean FORGE_AGENT_MODEL?",
		"FORGE_HOME=/x":              "set it in the environment",
		"FORGE_FORGEJO_TOKEN=secret": "FORGE_FORGEJO_URL is not set",
	} {
		got := mustLoad(t, nil, nil, save(t, "EDITOR=vi\n"+line)).Warnings
		if len(got) != 1 || !strings.Contains(got[0], want) || !strings.Contains(got[0], "line 2") || strings.Contains(got[0], "secret") {
			t.Errorf("%s gave %q", line, got)
		}
	}
}

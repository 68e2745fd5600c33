package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/config"
)

const root = "../../.."

func TestTheReferencesAreCurrent(t *testing.T) {
	pages, err := references(root)
	if err != nil {
		t.Fatal(err)
	}
	for name, current := range pages {
		if committed, err := os.ReadFile(filepath.Join(root, name)); err != nil || string(committed) != current {
			t.Errorf("%s is stale: run `make docs`, and commit it", name)
		}
	}
}

// cobra adds [flags] at the end unless a command places it, and a flag after -- goes to the agent.
func TestNoSynopsisPutsFlagsAfterTheDashes(t *testing.T) {
	for _, cmd := range inHelpOrder(commands()) {
		cmd.InitDefaultHelpFlag()
		if _, after, _ := strings.Cut(cmd.UseLine(), "[-- "); strings.Contains(after, "[flags]") {
			t.Errorf("the synopsis is %q", cmd.UseLine())
		}
	}
}

func TestEverySettingSaysWhatItMeans(t *testing.T) {
	for _, setting := range config.Describe() {
		if setting.Meaning == "" {
			t.Errorf("%s has no Meaning", setting.Names[0])
		}
	}
}

func TestHelpStaysTextInATable(t *testing.T) {
	for text, want := range map[string]string{
		"as with --max-tokens, or FORGE_CHECK": "as with `--max-tokens`, or `FORGE_CHECK`",
		"`forge run --plan` and -- alone":      "`forge run --plan` and -- alone",
		"\tsource <(brew --prefix)":            "\tsource <(brew --prefix)",
		"HOST[:PORT] | *.<name>":               `HOST\[:PORT] \| \*.\<name>`,
	} {
		if got := cell(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

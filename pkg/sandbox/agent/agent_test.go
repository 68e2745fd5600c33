package agent

import (
	"encoding/json"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func named(t *testing.T, name string) model.Agent {
	t.Helper()
	found, err := Find(t.TempDir(), name)
	must(t, err)
	return found
}

func contentOf(files []guestapi.File, name string) string {
	if i := slices.IndexFunc(files, func(file guestapi.File) bool { return file.Path == name }); i >= 0 {
		return files[i].Content
	}
	return ""
}

func TestAnyModelAndFolderStayTextInEveryAgentsSettings(t *testing.T) {
	agents := []model.Agent{named(t, "aider"), named(t, "claude"), named(t, "codex"), named(t, "opencode")}
	text := rapid.StringMatching(`[a-z"'\\{}$<.:/é]{1,12}`)
	rapid.Check(t, func(t *rapid.T) {
		local := rapid.Bool().Draw(t, "local")
		place := Place{Model: text.Draw(t, "model"), Dir: text.Draw(t, "dir"), Window: rapid.IntRange(0, 2).Draw(t, "window") << 15, Local: local, Anthropic: !local}
		for _, a := range agents {
			_, files, err := SetUp(a, place, nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, file := range files {
				var settings struct{ Model string }
				switch path.Ext(file.Path) {
				case ".json":
					err = json.Unmarshal([]byte(file.Content), &settings)
				case ".toml":
					err = toml.Unmarshal([]byte(file.Content), &settings)
				}
				if err != nil || (settings.Model != "" && !strings.HasSuffix(settings.Model, place.Model)) {
					t.Fatalf("%s: %v in\n%s", file.Path, err, file.Content)
				}
			}
		}
	})
}

func TestTheUsersOwnFilesJoinTheGuideAndAreNoTemplates(t *testing.T) {
	claude, place := named(t, "claude"), Place{Base: "trunk"}
	own := []guestapi.File{{Path: ".claude/CLAUDE.md", Content: "Keep {{.Model}}."}, {Path: ".claude/commands/self-review.md", Content: "Mine."}}
	_, files, err := SetUp(claude, place, own)
	must(t, err)
	if got := contentOf(files, ".claude/CLAUDE.md"); !strings.HasPrefix(got, "# You are in a forge sandbox") || !strings.HasSuffix(got, "Keep {{.Model}}.") {
		t.Errorf("got %s", got)
	}
	if got := SpellOut(claude, "/self-review the parser", place, own); got != "Mine.\nthe parser" {
		t.Errorf("got %q", got)
	}
	if got := SpellOut(claude, "/complexity-audit", place, own); !strings.HasPrefix(got, "Read `git diff origin/trunk...HEAD`") {
		t.Errorf("got %q", got)
	}
	for task, a := range map[string]model.Agent{"/self-reviews": claude, "Run /self-review": claude, "/self-review": named(t, "shell")} {
		if got := SpellOut(a, task, place, nil); got != task {
			t.Errorf("%q became %q", task, got)
		}
	}
}

func TestATaskComesBeforePipedInputUnchanged(t *testing.T) {
	reader := model.Agent{Command: []string{"sh", "-c", `cat; printf '|%s' "$@"`, "reader"}, TaskArgs: []string{"run"}, TaskOnStdin: true}
	text := rapid.StringMatching("[-a %$`\"'\\\\;\n]{0,12}")
	rapid.Check(t, func(t *rapid.T) {
		task, input, arg := text.Draw(t, "task"), text.Draw(t, "input"), text.Draw(t, "arg")
		process := Process(reader, &task, []string{arg}, true)
		cmd := exec.Command(process.Args[0], process.Args[1:]...)
		cmd.Env, cmd.Stdin = []string{"PATH=/usr/bin:/bin"}, strings.NewReader(input)
		if got, err := cmd.Output(); err != nil || string(got) != task+"\n\n"+input+"|run|"+arg {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

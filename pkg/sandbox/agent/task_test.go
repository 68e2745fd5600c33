package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

func TestATaskOfAnyLengthReachesEveryKindOfAgent(t *testing.T) {
	task := "#" + strings.Repeat("x", 2<<20-20) + "\necho ran $0"
	file := filepath.Join(t.TempDir(), "task")
	reader := model.Agent{Command: []string{"sh", "-c", "cat"}, TaskOnStdin: true, JoinsInput: true}
	for _, c := range []struct {
		agent model.Agent
		piped bool
		want  string
	}{
		{Shell(), false, "ran arg\n"},
		{Shell(), true, "ran arg\n"},
		{reader, false, task},
		{reader, true, task + "\n\ninput"},
		{model.Agent{Command: []string{"echo"}}, false, "Your task is in the file " + file + ". Read all of it, and do it. arg\n"},
	} {
		process := Process(c.agent, &task, []string{"arg"}, c.piped)
		if err := os.WriteFile(file, []byte(process.LongTask), 0o600); err != nil {
			t.Fatal(err)
		}
		var args []string
		for _, arg := range process.Args {
			args = append(args, strings.ReplaceAll(arg, guestapi.TaskFile, file))
		}
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env, cmd.Stdin = []string{"PATH=/usr/bin:/bin"}, strings.NewReader("input")
		if process.Input != nil {
			cmd.Stdin = strings.NewReader(*process.Input)
		}
		if got, err := cmd.Output(); err != nil || string(got) != c.want {
			t.Errorf("%.80q gave %.80q, %v", args, got, err)
		}
	}
}

func TestTheGuideSaysWhatIsInTheSandbox(t *testing.T) {
	for want, place := range map[string]Place{
		"\n\n- The project's dependencies are not installed.\n- There is no root.": {},
		"\n\n- Tools: go.\n- The dependencies are installed, by `make deps`.\n- The user has set PORT.\n" +
			"- The user has copied in .env. Never commit those.\n- There is no root.": {
			Tools: "go", Setup: "make deps", Variables: "PORT", Files: ".env",
		},
	} {
		if guide := newExpander(place).expand("guide", embedded("guide.md")); !strings.Contains(guide, want) {
			t.Errorf("no %q in:\n%s", want, guide)
		}
	}
}

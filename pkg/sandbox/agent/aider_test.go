package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
)

// Aider itself is on no registry that the tests can reach. In its place and gh's are scripts that say what they were given.
const (
	aiderRecorder = `#!/bin/sh
echo "aider $* at $OPENAI_API_BASE$ANTHROPIC_API_BASE"
task=$(cat /dev/stdin)
case $task in Commit*) git commit -q --allow-empty -m "$task" ;; esac
case $task in *fail) exit 3 ;; esac
`
	ghRecorder = `#!/bin/sh
if [ "$2" = view ]; then test -e ~/opened && echo OPEN || echo CLOSED; else touch ~/opened; echo "gh $*"; fi
`
)

func TestAiderGetsItsSettingsAndItsCommitsBecomeAPR(t *testing.T) {
	testenv.IsolateGit(t)
	home, aider := os.Getenv("HOME"), named(t, "aider")
	shell := func(script string) string {
		t.Helper()
		output, err := exec.Command("sh", "-ec", "cd; "+script).Output()
		must(t, err)
		return strings.TrimSpace(string(output))
	}
	shell("git init -q --bare forge; git init -q -b main work; cd work; git remote add origin ../forge; git config push.default current\n" +
		"git commit -q --allow-empty -m First; git push -q; git switch -qc agent/one")
	run := func(place Place, task string, wantCode int, phrases ...string) string {
		t.Helper()
		place.Base = "main"
		env, files, err := SetUp(aider, place, []guestapi.File{{Path: "bin/aider", Content: aiderRecorder}, {Path: "bin/gh", Content: ghRecorder}})
		must(t, err)
		for _, file := range files {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, file.Path)), 0o700))
			must(t, os.WriteFile(filepath.Join(home, file.Path), []byte(file.Content), 0o700))
		}
		process := Process(aider, &task, aider.ResumeArgs, false)
		cmd := exec.Command(process.Args[0], append([]string{strings.Replace(process.Args[1], guestapi.Home, home, 1)}, process.Args[2:]...)...)
		cmd.Dir, cmd.Stdin = filepath.Join(home, "work"), strings.NewReader(*process.Input)
		cmd.Env = append(append(os.Environ(), "PATH="+home+"/bin:"+os.Getenv("PATH")), env...)
		output, _ := cmd.CombinedOutput()
		said := strings.ReplaceAll(string(output), home, "~")
		for _, phrase := range phrases {
			if !strings.Contains(said, phrase) || cmd.ProcessState.ExitCode() != wantCode {
				t.Errorf("%s: want code %d and %q, got %d:\n%s", task, wantCode, phrase, cmd.ProcessState.ExitCode(), said)
			}
		}
		return said
	}
	local := Place{Model: "coder:7b", Local: true}
	said := run(local, "Explain", 0, "--model openai/coder:7b ", "--yes-always", "--no-check-update --no-analytics", "--read ~/.aider/instructions.md",
		"--read ~/.aider/commands ", "--message-file /dev/stdin --restore-chat-history at "+guestapi.DoorURL+"/v1\n")
	said += run(Place{Model: "claude-x", Anthropic: true, Plan: true}, "Commit $(one)", 0, "--model anthropic/claude-x ", "--chat-mode ask", " at "+guestapi.DoorURL+"\n")
	said += run(local, "Commit and fail", 3, "aider ")
	if pushed := shell("git -C forge branch --list 'agent/*'"); pushed != "" || strings.Contains(said, "gh pr") {
		t.Errorf("%q was pushed, and the runs said:\n%s", pushed, said)
	}
	run(local, "Commit two", 0, "gh pr create --title Commit $(one) --body - Commit $(one)\n- Commit and fail\n- Commit two\n")
	if said := run(local, "Commit three", 0, "aider "); strings.Contains(said, "gh pr") || shell("git -C forge log -1 --format=%s agent/one") != "Commit three" {
		t.Errorf("the second push went wrong:\n%s", said)
	}
}

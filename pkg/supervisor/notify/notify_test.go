package notify

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/model"
)

func TestTheDesktopGetsAFoldersNameAsText(t *testing.T) {
	dir := t.TempDir()
	for _, program := range []string{"notify-send", "osascript"} {
		if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\nfor last; do :; done; printf %s \"$last\" > "+dir+"/shown\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	how, results := model.Notify{Env: []string{"PATH=" + dir}}, []api.JobResult{{OK: true}, {}, {}}
	err := Jobs(t.Context(), how, `/src/"$(exit)" app`, results)
	if shown, _ := os.ReadFile(filepath.Join(dir, "shown")); err != nil || string(shown) != `"$(exit)" app: 1 PR ready for review, 2 jobs failed` {
		t.Errorf("the desktop shows %q, %v", shown, err)
	}
	how.Command = "echo no such topic >&2; exit 1"
	if err := Jobs(t.Context(), how, "app", results); err == nil || !strings.Contains(err.Error(), "no such topic") {
		t.Errorf("a command that fails gives %v", err)
	}
}

func TestACommandForJobsDoesNotTakeAnAgentForASuccess(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	how := model.Notify{Command: `echo "$FORGE_SESSION|$FORGE_RESULT|$FORGE_REPO|$FORGE_SUMMARY|$(cut -d, -f1,4,6)" >> ` + out}
	err := errors.Join(
		Agent(t.Context(), how, "/src/app", "calm", model.AgentWaiting),
		Agent(t.Context(), how, "/src/app", "calm", model.AgentBlocked),
		Jobs(t.Context(), how, "/src/app", []api.JobResult{{Name: "a", State: model.JobFailed}}),
		Jobs(t.Context(), how, "/src/app", []api.JobResult{{Name: "a", State: model.JobDone, OK: true}}))
	const want = `calm|waiting|/src/app|app: calm waits for you|[{"name":"calm","state":"running","ok":false
calm|blocked|/src/app|app: calm asks for a grant|[{"name":"calm","state":"running","ok":false
|failed|/src/app|app: 0 PRs ready for review, 1 job failed|[{"name":"a","state":"failed","ok":false
|ok|/src/app|app: 1 PR ready for review|[{"name":"a","state":"done","ok":true
`
	if got, _ := os.ReadFile(out); err != nil || string(got) != want {
		t.Errorf("the command got:\n%s%v", got, err)
	}
}

// Package notify tells the user, on their desktop or through a command of theirs, that something needs them.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/ui"
)

const timeout = time.Minute

// notice is one notification. Text that an agent wrote is only in results, which the command gets on its input.
type notice struct {
	outcome, path, session, summary string
	results                         []api.JobResult
}

// Jobs announces the results of the jobs in the repository at path.
func Jobs(ctx context.Context, how model.Notify, path string, results []api.JobResult) error {
	failed := len(slices.DeleteFunc(slices.Clone(results), func(result api.JobResult) bool { return result.OK }))
	outcome, summary := "ok", ui.Count(len(results)-failed, "PR")+" ready for review"
	if failed > 0 {
		outcome, summary = "failed", summary+", "+ui.Count(failed, "job")+" failed"
	}
	return send(ctx, how, notice{outcome: outcome, path: path, summary: summary, results: results})
}

// Agent announces that a session's agent waits, or is blocked. To a command that knows only of jobs, it is one that still runs, and is not OK.
func Agent(ctx context.Context, how model.Notify, path, session string, why model.ActivityState) error {
	summary := session + " waits for you"
	if why == model.AgentBlocked {
		summary = session + " asks for a grant"
	}
	results := []api.JobResult{{Name: session, State: model.JobRunning, Reason: summary}}
	return send(ctx, how, notice{outcome: string(why), path: path, session: session, summary: summary, results: results})
}

func send(ctx context.Context, how model.Notify, n notice) error {
	script := how.Command
	if script == "" && runtime.GOOS == "darwin" {
		script = `osascript -e 'on run argv' -e 'display notification (item 1 of argv) with title "forge"' -e 'end run' -- "$FORGE_SUMMARY"`
	} else if script == "" {
		script = `notify-send -- forge "$FORGE_SUMMARY"`
	}
	input, err := json.Marshal(n.results)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script) // #nosec G204 -- the user's own setting
	// Not the repository, whose files an agent may have written.
	cmd.Dir, _ = os.UserHomeDir()
	cmd.Env = slices.Concat([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir}, how.Env, []string{
		"FORGE_SUMMARY=" + ui.Line(filepath.Base(n.path)) + ": " + n.summary, "FORGE_RESULT=" + n.outcome, "FORGE_REPO=" + n.path,
		"FORGE_SESSION=" + n.session,
	})
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(input), time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		text := strings.TrimSpace(string(output))
		return fmt.Errorf("%w: %.200s", err, text[strings.LastIndexByte(text, '\n')+1:])
	}
	return nil
}

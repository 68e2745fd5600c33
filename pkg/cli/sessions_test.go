package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

func running() api.Session {
	return api.Session{
		Spec: model.Spec{Agent: "codex"}, Name: "calm", State: model.Running, Branch: "forge/calm", Path: "/repo",
		Commit: "c", StartedAt: time.Now().Add(-90 * time.Minute),
	}
}

func TestStatus(t *testing.T) {
	r := newRig(t)
	session, ended := running(), running()
	session.Egress.Approval = grant.Manual
	ended.Name, ended.State, ended.ExitCode = "keen", model.Exited, new(3)
	ended.Workspace, ended.SaveError = model.WorkspaceUnsaved, "disk full"
	statuses := answer(r, api.Status, []api.SessionState{
		{Session: session, Items: []int64{4}, Tokens: model.Tokens{Input: 999_900, Cached: 30_120, Output: 95}},
		{Session: ended, Tokens: model.Tokens{Input: 40, Output: 2}},
	})
	answer(r, api.Held, map[string][]grant.Grant{"calm": r.grants("a.test")})
	const headings = "NAME STATE AGE AGENT BRANCH PRS UNPUSHED TOKENS REPO"
	const calm = "calm running 1h codex forge/calm #4 - 1m (30.1k cached) /repo"

	r.forge(0, "status").prints(headings, calm).says("session keen is NOT SAVED", "`forge allow calm a.test`")
	same(r, statuses.one().Recent, true)
	r.forge(0, "status -a").prints(headings, calm, "keen exited (3) 1h codex forge/calm - NOT SAVED 42 /repo")
	same(r, statuses.one().Recent, false)
	r.forge(0, "status --json").hasJSON(`{"name": "calm", "repo": "/repo", "state": "running", "exitCode": null,
		"items": [4], "grants": [], "dropped": [], "approval": "manual", "waiting": ["a.test"],
		"inputTokens": 999900, "cachedTokens": 30120, "outputTokens": 95}`)

	job := &api.Job{Name: "issue-3", Target: "#3", State: model.JobQueued, Title: "Fix"}
	answer(r, api.Status, []api.SessionState{{Session: api.Session{Name: "issue-3"}, Job: job}})
	r.forge(0, "status").prints("JOB TARGET STATE PR CHECK PROOF TITLE", "issue-3 #3 queued - - - Fix")
	r.forge(0, "status --json").hasJSON(`{"name": "issue-3", "state": "queued"}`)
}

func TestStatusShowsActivityInAHundredColumns(t *testing.T) {
	r := newRig(t)
	waiting, shell := api.SessionState{Session: running()}, api.SessionState{Session: running()}
	waiting.Activity = model.Activity{
		State: model.AgentWaiting, Since: time.Now().Add(-5 * time.Minute),
		Task: "Fix " + strings.Repeat("x", 100), Action: "Bash " + strings.Repeat("界", 100),
	}
	shell.Name = "bare"
	answer(r, api.Status, []api.SessionState{waiting, shell})
	r.forge(0, "status").prints("NAME STATE AGE AGENT BRANCH PRS UNPUSHED TOKENS REPO",
		"calm running 1h codex forge/calm - - - /repo", "bare running 1h codex forge/calm - - - /repo", "",
		"NAME ACTIVITY FOR TASK LAST ACTION", "calm waiting 5m Fix "+strings.Repeat("x", 33)+"… Bash "+strings.Repeat("界", 16)+"…")

	waiting.Activity.Task, waiting.Activity.Action = "Fix it", "Bash make"
	answer(r, api.Status, []api.SessionState{waiting})
	r.forge(0, "status --json").hasJSON(`{"activity": "waiting", "task": "Fix it", "lastAction": "Bash make"}`)
	answer(r, api.Status, []api.SessionState{shell})
	r.forge(0, "status --json").hasJSON(`{"activity": "", "activitySince": null}`)
}

func TestAttach(t *testing.T) {
	r := newRig(t)
	finds := answer(r, api.Find, running())
	attaches := handle(r, api.Attach, func(_ context.Context, conn *wire.Conn, _ api.AttachRequest) (api.Outcome, error) {
		return api.Outcome{Session: exited(3)}, conn.Send(wire.Data, []byte("last words\n"))
	})
	r.forge(3, "attach ca").prints("last words").says("session calm exited with 3")
	same(r, finds.one(), "ca")
	same(r, attaches.one(), api.AttachRequest{Session: "calm"})

	answer(r, api.Attach, api.Outcome{Displaced: true})
	r.forge(0, "attach").says("another terminal has attached to calm")
	r.forge(exitUsage, "attach calm keen")
}

func TestShell(t *testing.T) {
	r := newRig(t)
	shells := handle(r, api.Shell, func(ctx context.Context, conn *wire.Conn, _ api.ExecRequest) (guestapi.Exit, error) {
		for {
			frame, err := conn.Receive(ctx)
			if err != nil || frame.Kind == wire.Data {
				return guestapi.Exit{Code: 7}, errors.Join(err, conn.Send(wire.Data, frame.Payload))
			}
		}
	})
	r.stdin = "echoed\n"
	r.forge(7, "shell calm -- cat -u").prints("echoed")
	same(r, shells.one(), api.ExecRequest{Session: "calm", Args: []string{"cat", "-u"}})
	r.forge(7, "shell")
	same(r, shells.one(), api.ExecRequest{Args: []string{"bash", "--login"}})
	r.forge(exitUsage, "shell calm cat")
}

func TestStop(t *testing.T) {
	r := newRig(t)
	stops := handle(r, api.Stop, func(_ context.Context, _ *wire.Conn, name string) (api.Outcome, error) {
		session := api.Session{Name: name, State: model.Stopped}
		switch name {
		case "absent":
			return api.Outcome{}, io.ErrNoProgress
		case "full":
			session.Workspace, session.SaveError = model.WorkspaceUnsaved, "disk full"
		case api.EveryStart:
			return api.Outcome{Cancelled: []string{"young"}}, nil
		}
		return api.Outcome{Session: session}, nil
	})
	r.forge(0, "stop")
	same(r, stops.one(), "")
	r.forge(exitUsage, "stop --all calm").says("--all takes no session")
	stops.none()
	r.forge(0, "stop calm keen").says("session calm was stopped", "session keen was stopped")
	r.forge(exitFailure, "stop absent calm").says(io.ErrNoProgress.Error(), "session calm was stopped")
	r.forge(exitFailure, "stop full").says("NOT SAVED disk full")
	answer(r, api.Status, []api.SessionState{{Session: running()}})
	r.forge(0, "stop --all").says("the start of young is cancelled", "session calm was stopped")
}

func TestLogs(t *testing.T) {
	r := newRig(t)
	event := model.Event{
		Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local), Session: "calm", Actor: "agent", Kind: "fetch",
		Verdict: "deny", Target: "a.test", Grant: "read:a.test",
	}
	logs := handle(r, api.Logs, func(_ context.Context, conn *wire.Conn, _ api.LogsRequest) (wire.None, error) {
		return wire.None{}, wire.SendValue(conn, wire.Data, event)
	})
	r.forge(0, "logs").prints("2026-01-02 03:04:05 agent deny fetch a.test (forge allow calm read:a.test)")
	same(r, logs.one(), api.LogsRequest{})
	got := r.forge(0, "logs calm -f --json")
	same(r, logs.one(), api.LogsRequest{Session: "calm", Follow: true})
	same(r, strings.Count(got.out, "\n"), 1)
	got.out = "[" + got.out + "]"
	got.hasJSON(`{"verdict": "deny", "grant": "read:a.test"}`)

	event = model.Event{Time: event.Time, Actor: "agent", Kind: "model", Verdict: "allow", InputTokens: 30, CachedTokens: 20, OutputTokens: 7}
	r.forge(0, "logs").prints("2026-01-02 03:04:05 agent allow model 30 tokens in (20 cached, 10 new), 7 out")
}

func TestCheckpoints(t *testing.T) {
	r := newRig(t)
	work := api.SessionWork{Session: running()}
	answer(r, api.Work, work)
	r.forge(0, "checkpoints").prints().says("session calm has no checkpoint")
	r.forge(0, "checkpoints --json").prints("[]")

	at, id := time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local), model.CheckpointID(r.head)
	work.Checkpoints = []model.Checkpoint{{Saved: model.Saved{Commit: r.head, Commits: 2}, At: at}}
	work.Session.Dropped = []model.Dropped{{Commit: r.head, What: "a file"}}
	works := answer(r, api.Work, work)
	r.forge(0, "checkpoints calm").
		prints("ID TIME SUMMARY", id+" 2026-01-02 03:04:05 2 unpushed commits; dropped since: a file")
	same(r, works.one(), api.WorkRequest{Session: "calm"})
	r.forge(0, "checkpoints --json").hasJSON(`{"id": "` + id + `", "dropped": "a file"}`)
}

func TestAllow(t *testing.T) {
	r := newRig(t)
	finds, allows := answer(r, api.Find, running()), answer(r, api.Allow, wire.None{})
	r.forge(0, "allow a.test").says("session calm is allowed a.test")
	same(r, finds.one(), "")
	same(r, allows.one(), api.AllowRequest{Session: "calm", Grants: r.grants("a.test"), Sources: model.Registries{}})
	r.forge(0, "allow --deny ca a.test b.test").says("session calm is denied")
	same(r, finds.one(), "ca")
	same(r, allows.one(), api.AllowRequest{Session: "calm", Grants: r.grants("a.test b.test"), Deny: true})
	r.forge(exitUsage, "allow a_b/").says("A grant is")
	r.forge(exitUsage, "allow ,").says("no grant is given")
	allows.none()
}

func TestSend(t *testing.T) {
	r := newRig(t)
	sends := answer(r, api.Send, api.SessionState{Session: running()})
	r.forge(0, "send hello").says("sent to calm")
	same(r, sends.one(), api.SendRequest{Text: "hello"})
	r.forge(0, "send calm add a test")
	same(r, sends.one(), api.SendRequest{Session: "calm", Text: "add a test"})
	r.forge(exitUsage, "send -").says("the message is empty")
	r.forge(exitUsage, "send \x1b[2J").says("control character")
	sends.none()

	r.stdin = "from a pipe\n"
	sends = answer(r, api.Send, api.SessionState{Session: exited(0)})
	r.forge(0, "send -").says("kept for the next turn of calm")
	same(r, sends.one().Text, "from a pipe")
}

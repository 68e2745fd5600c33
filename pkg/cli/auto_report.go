package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/supervisor/notify"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/checkout"
	"forge/pkg/workstation/control"
)

// followJobs shows each change of the jobs until none is at work.
// It reconnects when the supervisor is replaced. An interrupt leaves the jobs running.
func followJobs(ctx context.Context, e *env, jobs []api.Job, watch bool) ([]api.Job, error) {
	request := api.FollowRequest{Watch: watch}
	for _, j := range jobs {
		request.IDs = append(request.IDs, j.ID)
	}
	shown, reconnects := map[int64]string{}, 0
	show := func(frame wire.Frame) error {
		now, err := wire.Value[[]api.Job](frame)
		for _, j := range now {
			if shown[j.ID] != j.Status && (j.State != model.JobQueued || j.Stalled) {
				shown[j.ID] = j.Status
				e.console.Notice(ui.Line(fmt.Sprintf("%s %s: %s", time.Now().Format(time.TimeOnly), j.Name, j.Status)))
			}
		}
		reconnects = 0
		e.console.Progress(tally(now))
		return err
	}
	for ; ; reconnects++ {
		jobs, err := control.Converse(ctx, e.link, api.Follow, request, nil, show)
		if ctx.Err() != nil {
			e.console.Done()
			e.console.Notice("the jobs go on. `forge status` shows them, and `forge stop` ends them")
			return nil, ctx.Err()
		}
		if !control.IsDisconnected(err) || reconnects >= maxReconnects {
			return jobs, err
		}
	}
}

func tally(jobs []api.Job) string {
	var parts []string
	for _, state := range []model.JobState{
		model.JobRunning, model.JobQueued, model.JobWatching, model.JobDone, model.JobFailed, model.JobStopped,
	} {
		others := func(j api.Job) bool { return j.State != state }
		if count := len(slices.DeleteFunc(slices.Clone(jobs), others)); count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, state))
		}
	}
	return strings.Join(parts, ", ")
}

func jobRows(jobs []api.Job) [][]string {
	rows := [][]string{{"JOB", "TARGET", "STATE", "PR", "CHECK", "PROOF", "TITLE"}}
	for _, j := range jobs {
		state, pull := string(j.State), ""
		if j.State == model.JobRunning {
			state = string(j.Step)
		}
		if j.Pull != 0 {
			pull = fmt.Sprintf("#%d", j.Pull)
		}
		rows = append(rows, []string{j.Name, j.Target, state, pull, string(j.Check), string(j.Proof), j.Title})
	}
	return rows
}

// explainFailures returns how many jobs have failed.
func explainFailures(console *ui.Console, jobs []api.Job) (count int) {
	for _, j := range jobs {
		if j.Stalled {
			console.Notice(ui.Line(j.Name + " is " + j.Status))
		}
		if j.Failed {
			count++
			console.Notice(strings.TrimSpace(ui.Line(j.Name+" failed: "+j.Reason) + "\n" + j.Remedy))
		}
	}
	return count
}

// nameDroppedWork names the checkpoints with work that a job's agent has since thrown away.
func nameDroppedWork(ctx context.Context, e *env, jobs []api.Job) {
	sessions, err := listSessions(ctx, e, true)
	if err != nil {
		e.console.Notice("cannot tell whether an agent dropped work: " + ui.Line(err.Error()))
	}
	for _, session := range sessions {
		if slices.ContainsFunc(jobs, func(j api.Job) bool { return j.Name == session.Name }) {
			noticeEach(e.console, checkout.EarlierWork(session.Session))
		}
	}
}

func reportQueued(console *ui.Console, jobs []api.Job, asJSON bool) (err error) {
	if asJSON {
		err = printJSON(console, api.Results(jobs))
	}
	for _, j := range jobs {
		if !asJSON && !j.Failed && j.Name != "" && err == nil {
			err = console.Print(j.Name + "\n")
		}
	}
	if explainFailures(console, jobs) > 0 && err == nil {
		return exitWith(exitFailure)
	}
	return err
}

func reportJobs(console *ui.Console, jobs []api.Job, asJSON bool) (err error) {
	results := api.Results(jobs)
	if asJSON {
		err = printJSON(console, results)
	} else {
		text := ui.Table(jobRows(jobs))
		for _, j := range jobs {
			if len(j.Made) > 0 {
				text += "\n" + ui.Table(model.AttemptRows(j.Made))
			}
		}
		err = console.Print(text)
	}
	explainFailures(console, jobs)
	if i := slices.IndexFunc(results, func(result api.JobResult) bool { return result.OK && result.Name != "" }); i >= 0 {
		console.Notice(fmt.Sprintf("next: forge review %d, or in the browser: forge open %[1]d", results[i].PR))
	}
	if err == nil && slices.ContainsFunc(results, func(result api.JobResult) bool { return !result.OK }) {
		return exitWith(exitFailure)
	}
	return err
}

func notifyOf(setting string) model.Notify {
	how := model.Notify{Off: setting == config.None}
	if setting != config.Desktop {
		how.Command = setting
	}
	const needed = "PATH HOME USER LANG DISPLAY WAYLAND_DISPLAY XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS"
	for name := range strings.FieldsSeq(needed) {
		if value, isSet := os.LookupEnv(name); isSet {
			how.Env = append(how.Env, name+"="+value)
		}
	}
	return how
}

// notifyFor has a server run the user's command in its own environment. It never uses the server's desktop.
func notifyFor(e *env) model.Notify {
	how := notifyOf(e.config.Notify)
	if e.link.Server != nil {
		how.Env, how.Off = e.machine.NotifyEnv, how.Off || how.Command == ""
	}
	return how
}

// notifyDesktop stands in for a server, which cannot reach this desktop. The results are printed in any case.
func notifyDesktop(ctx context.Context, e *env, jobs []api.Job) {
	if e.link.Server != nil && e.config.Notify == config.Desktop {
		_ = notify.Jobs(ctx, notifyOf(config.Desktop), e.repo.Root, api.Results(jobs))
	}
}

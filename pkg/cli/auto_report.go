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
	"forge/pkg/supervisor/job"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/checkout"
	"forge/pkg/workstation/control"
)

// followJobs shows each change of the jobs until none is at work. It outlasts a supervisor, and an interrupt leaves them running.
func (a *app) followJobs(ctx context.Context, s *env, jobs []api.Job, watch bool) ([]api.Job, error) {
	following, shown, breaks := api.FollowRequest{Watch: watch}, map[int64]string{}, 0
	for _, j := range jobs {
		following.IDs = append(following.IDs, j.ID)
	}
	exchange := wire.Exchange{OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
		now, err := wire.Value[[]api.Job](frame)
		for _, j := range now {
			if text := j.Status; shown[j.ID] != text && (j.State != model.JobQueued || j.Stalled) {
				shown[j.ID] = text
				a.console.Notice(ui.Line(fmt.Sprintf("%s %s: %s", time.Now().Format(time.TimeOnly), j.Name, text)))
			}
		}
		breaks = 0
		a.console.Progress(tally(now))
		return err
	}}
	for {
		jobs, err := control.Converse(ctx, s.link, api.Follow, following, exchange)
		if ctx.Err() != nil {
			a.console.Done()
			a.console.Notice("the jobs go on. `forge status` shows them, and `forge stop` ends them")
			return nil, ctx.Err()
		}
		if breaks++; !control.IsDisconnected(err) || breaks > maxReconnects {
			return jobs, err
		}
	}
}

func tally(jobs []api.Job) string {
	var parts []string
	for _, state := range []model.JobState{model.JobRunning, model.JobQueued, model.JobWatching, model.JobDone, model.JobFailed, model.JobStopped} {
		if count := len(slices.DeleteFunc(slices.Clone(jobs), func(j api.Job) bool { return j.State != state })); count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, state))
		}
	}
	return strings.Join(parts, ", ")
}

func jobRows(jobs []api.Job) [][]string {
	rows := [][]string{{"JOB", "TARGET", "STATE", "PR", "CHECK", "TITLE"}}
	for _, j := range jobs {
		state, pull := string(j.State), ""
		if j.State == model.JobRunning {
			state = string(j.Step)
		}
		if j.Pull != 0 {
			pull = fmt.Sprintf("#%d", j.Pull)
		}
		rows = append(rows, []string{j.Name, j.Target, state, pull, string(j.Check), j.Title})
	}
	return rows
}

// explainFailures returns how many jobs have failed.
func (a *app) explainFailures(jobs []api.Job) (count int) {
	for _, j := range jobs {
		if j.Stalled {
			a.console.Notice(ui.Line(j.Name + " is " + j.Status))
		}
		if j.Failed {
			count++
			a.console.Notice(strings.TrimSpace(ui.Line(j.Name+" failed: "+j.Reason) + "\n" + j.Remedy))
		}
	}
	return count
}

// nameDroppedWork says for jobs what the summary says for a session.
func (a *app) nameDroppedWork(ctx context.Context, s *env, jobs []api.Job) {
	sessions, err := listSessions(ctx, s, true)
	if err != nil {
		a.console.Notice("cannot tell whether an agent dropped work: " + ui.Line(err.Error()))
	}
	for _, session := range sessions {
		if slices.ContainsFunc(jobs, func(j api.Job) bool { return j.Name == session.Name }) {
			for _, line := range checkout.EarlierWork(session.Session) {
				a.console.Notice(line)
			}
		}
	}
}

func (a *app) reportQueued(jobs []api.Job, asJSON bool) (err error) {
	if asJSON {
		err = printJSON(a.console, api.Results(jobs))
	}
	for _, j := range jobs {
		if !asJSON && !j.Failed && err == nil {
			err = a.console.Print(j.Name + "\n")
		}
	}
	if a.explainFailures(jobs) > 0 && err == nil {
		return exitWith(exitFailure)
	}
	return err
}

func (a *app) reportJobs(jobs []api.Job, asJSON bool) (err error) {
	results := api.Results(jobs)
	if asJSON {
		err = printJSON(a.console, results)
	} else {
		err = printTable(a.console, jobRows(jobs))
	}
	a.explainFailures(jobs)
	if i := slices.IndexFunc(results, func(result api.JobResult) bool { return result.OK }); i >= 0 {
		a.console.Notice(fmt.Sprintf("next: forge review %d, or in the browser: forge open %[1]d", results[i].PR))
	}
	if err == nil && slices.ContainsFunc(results, func(result api.JobResult) bool { return !result.OK }) {
		return exitWith(exitFailure)
	}
	return err
}

func notifyOf(setting string) api.Notify {
	notify := api.Notify{Off: setting == config.None}
	if setting != config.Desktop {
		notify.Command = setting
	}
	for _, name := range []string{"PATH", "HOME", "USER", "LANG", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
		if value, isSet := os.LookupEnv(name); isSet {
			notify.Env = append(notify.Env, name+"="+value)
		}
	}
	return notify
}

// notifyFor leaves a server the user's command, with that machine's environment. Its desktop is not the user's.
func notifyFor(s *env) api.Notify {
	notify := notifyOf(s.config.Notify)
	if s.link.Server != nil {
		notify.Env, notify.Off = s.server.NotifyEnv, notify.Off || notify.Command == ""
	}
	return notify
}

// notifyDesktop stands in for a server, which cannot reach this desktop. The results are printed in any case.
func notifyDesktop(ctx context.Context, s *env, jobs []api.Job) {
	if s.link.Server != nil && s.config.Notify == config.Desktop {
		_ = job.Notify(ctx, notifyOf(config.Desktop), s.repo.Root, api.Results(jobs))
	}
}

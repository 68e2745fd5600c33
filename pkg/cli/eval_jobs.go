package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/eval"
)

// evalRun has each pair of an agent and a model redo each task.
type evalRun struct {
	env     *env
	journal *eval.Journal
	pairs   []api.Launch
	check   api.CheckCommand
}

// pairKey tells a pair from others, also from those of an earlier command.
func pairKey(l api.Launch) string {
	server := cmp.Or(l.Server, &model.ServerAccess{}).URL
	return fmt.Sprintf("%q %q %q %q %t", l.Agent, l.Model, l.Args, server, l.Anthropic != nil)
}

// finish runs the jobs that have no grade yet, and prints the scores.
func (r evalRun) finish(ctx context.Context, asJSON bool) error {
	jobs, err := r.round(ctx)
	isStopped := func(j api.Job) bool { return j.State == model.JobStopped }
	isUngraded := func(j api.Job) bool { return !eval.IsGraded(j) }
	// A crash fails the job that it cuts off.
	if err == nil && slices.ContainsFunc(jobs, isUngraded) && !slices.ContainsFunc(jobs, isStopped) {
		jobs, err = r.round(ctx)
	}
	if err != nil {
		return err
	}
	scores := make([]eval.Score, len(r.pairs))
	for p, pair := range r.pairs {
		scores[p] = eval.Score{Agent: pair.Agent, Model: pair.Model}
		for t, task := range r.journal.Tasks {
			scores[p].Add(task, jobs[t*len(r.pairs)+p])
		}
	}
	if err := printList(r.env.console, asJSON, scores, eval.Rows(scores), ""); err != nil {
		return err
	}
	if slices.ContainsFunc(jobs, isUngraded) {
		explainFailures(r.env.console, jobs)
		return problem.New("some tasks were not graded, and do not count", "The same command tries those again.")
	}
	return r.journal.Finish()
}

// round queues the jobs that are missing, and returns all once they have ended: for each task, that of each pair.
func (r evalRun) round(ctx context.Context) ([]api.Job, error) {
	sessions, err := listSessions(ctx, r.env, true)
	if err != nil {
		return nil, err
	}
	// One that has ended with no grade, or has been pruned, is missing too.
	counts := map[eval.Job]bool{}
	for _, session := range sessions {
		if job := session.Job; job != nil {
			counts[eval.Job{ID: job.ID, Name: job.Name}] = job.State.AtWork() || eval.IsGraded(*job)
		}
	}
	var jobs []api.Job
	for t := range r.journal.Tasks {
		task := &r.journal.Tasks[t]
		for _, pair := range r.pairs {
			if !counts[task.Jobs[pairKey(pair)]] {
				if err := r.queue(ctx, task, pair); err != nil {
					return nil, err
				}
			}
			jobs = append(jobs, api.Job{ID: task.Jobs[pairKey(pair)].ID})
		}
	}
	return followJobs(ctx, r.env, jobs, false)
}

func (r evalRun) queue(ctx context.Context, task *eval.Task, pair api.Launch) error {
	queued, err := submit(ctx, r.env, task.Parent, api.Order{
		StartRequest: api.StartRequest{Launch: pair, NoHistory: true},
		Targets:      []api.Target{{Label: "eval", Task: task.Message, Redo: &task.Task}},
		Parallel:     r.env.config.Jobs,
		Check:        r.check,
		Notify:       model.Notify{Off: true},
	})
	if err != nil {
		return err
	}
	if task.Jobs == nil {
		task.Jobs = map[string]eval.Job{}
	}
	task.Jobs[pairKey(pair)] = eval.Job{ID: queued[0].ID, Name: queued[0].Name}
	return r.journal.Save()
}

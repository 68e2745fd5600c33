package job

import (
	"cmp"
	"fmt"
	"slices"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/notify"
	"forge/pkg/text/problem"
)

// Reply returns a job as a command is told of it. stall says why it waits for the store, if it does.
func Reply(job model.Job, stall string) api.Job {
	return api.Job{
		ID: job.ID, Name: job.Name, Target: job.Target, Title: job.Title, State: job.State, Step: job.Step,
		Issue: job.Issue, Pull: job.Pull, Check: job.Check, Failed: job.Failed, Reason: job.Reason, Remedy: job.Remedy,
		Proof: job.Proof, Made: job.Made, Grade: job.Grade,
		Status: cmp.Or(stall, describe(job)), Stalled: stall != "",
	}
}

// Replies is Reply for jobs that have just been stored.
func Replies(jobs []model.Job) (replies []api.Job) {
	for _, job := range jobs {
		replies = append(replies, Reply(job, ""))
	}
	return replies
}

// describe says in a few words where a job stands.
func describe(job model.Job) string {
	var text string
	switch {
	case job.State == model.JobRunning && job.Step == model.Fixing:
		return fmt.Sprintf("fixing PR #%d for the check, try %d of %d", job.Pull, job.Tries+1, maxTries)
	case job.State == model.JobRunning && job.Step == model.Choosing:
		return "comparing the attempts"
	case job.State == model.JobRunning && job.Step == model.Working && job.Attempts > 0:
		return fmt.Sprintf("working, attempt %d of %d", len(job.Made)+1, job.Attempts)
	case job.State == model.JobRunning && job.Step == model.Proving:
		return fmt.Sprintf("improving the tests of PR #%d, which is %s", job.Pull, job.Proof)
	case job.State == model.JobRunning && job.Pull != 0:
		return fmt.Sprintf("%s PR #%d", job.Step, job.Pull)
	case job.State == model.JobRunning:
		return string(job.Step)
	case job.State == model.JobWatching:
		text = fmt.Sprintf("watching PR #%d for a request for changes", job.Pull)
	case job.State == model.JobDone && job.Grade.Solved:
		return "solved"
	case job.State == model.JobDone && job.Grade.Detail != "":
		return "not solved: " + job.Grade.Detail
	case job.State == model.JobDone:
		text = fmt.Sprintf("done, with PR #%d", job.Pull)
	default:
		text = string(job.State)
	}
	if job.Reason != "" {
		text += ": " + job.Reason
	}
	return text
}

func fail(job *model.Job, err error) {
	job.Failed = true
	job.Reason, job.Remedy = explain(err)
}

func explain(err error) (reason, remedy string) {
	failure := problem.From(err)
	return fmt.Sprintf("%.600s", failure.Cause), failure.Remedy
}

// announceIfLast tells the user once none of a command's jobs is at work.
func (q *Queue) announceIfLast(last model.Job, how model.Notify) {
	if how.Off || slices.ContainsFunc(q.active(), func(job model.Job) bool { return job.Order == last.Order && job.State.AtWork() }) {
		return
	}
	q.work.Go(func() {
		jobs, err := q.Store.JobsOfOrder(last.Order)
		if err == nil {
			err = notify.Jobs(q.open, how, last.Path, api.Results(Replies(jobs)))
		}
		if err != nil {
			q.note(last, "the notification failed: "+err.Error())
		}
	})
}

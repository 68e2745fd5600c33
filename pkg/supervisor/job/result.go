package job

import (
	"fmt"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Result is a job as scripts see it, in `auto --json`, in `status --json` and on a notification's input.
type Result struct {
	Name   string           `json:"name"`
	Target string           `json:"target"`
	Title  string           `json:"title"`
	State  model.JobState   `json:"state"`
	Step   model.Step       `json:"step"`
	OK     bool             `json:"ok"`
	Issue  int64            `json:"issue"`
	PR     int64            `json:"pr"`
	Check  model.CheckState `json:"check"`
	Reason string           `json:"reason"`
}

// ResultOf says that a job is OK once it has left a PR that has passed the check, if there is one.
func ResultOf(job model.Job) Result {
	return Result{
		Name: job.Name, Target: job.Target, Title: job.Title, State: job.State, Step: job.Step, Issue: job.Issue, PR: job.Pull, Check: job.Check, Reason: job.Reason,
		OK: !job.Failed && (job.State == model.JobDone || job.State == model.JobWatching),
	}
}

// ResultsOf is ResultOf for each job.
func ResultsOf(jobs []model.Job) (results []Result) {
	for _, job := range jobs {
		results = append(results, ResultOf(job))
	}
	return results
}

// AtWork reports whether a job runs, or waits for its turn.
func AtWork(job model.Job) bool { return job.State == model.JobQueued || job.State == model.JobRunning }

// Describe says in a few words where a job stands.
func Describe(job model.Job) string {
	var text string
	switch {
	case job.Stall != "":
		return job.Stall
	case job.State == model.JobRunning && job.Step == model.Fixing:
		return fmt.Sprintf("fixing PR #%d for the check, try %d of %d", job.Pull, job.Tries+1, maxTries)
	case job.State == model.JobRunning && job.Pull != 0:
		return fmt.Sprintf("%s PR #%d", job.Step, job.Pull)
	case job.State == model.JobRunning:
		return string(job.Step)
	case job.State == model.JobWatching:
		text = fmt.Sprintf("watching PR #%d for a request for changes", job.Pull)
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
	failure := problem.From(err)
	job.Failed, job.Reason, job.Remedy = true, fmt.Sprintf("%.600s", failure.Cause), failure.Remedy
}

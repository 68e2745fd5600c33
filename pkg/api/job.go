package api

import "forge/pkg/model"

// Job is what a command is told of a job. model.Job explains the fields.
type Job struct {
	ID     int64            `json:"id"`
	Name   string           `json:"name"`
	Target string           `json:"target"`
	Title  string           `json:"title"`
	State  model.JobState   `json:"state"`
	Step   model.Step       `json:"step"`
	Issue  int64            `json:"issue"`
	Pull   int64            `json:"pull"`
	Check  model.CheckState `json:"check"`
	Failed bool             `json:"failed"`
	Reason string           `json:"reason"`
	Remedy string           `json:"remedy"`
	// Status says in a few words where the job stands. Stalled means that it waits for the store, and Status says why.
	Status  string `json:"status"`
	Stalled bool   `json:"stalled"`
}

// JobResult is a job as scripts see it, in `auto --json`, in `status --json` and on a notification's input.
type JobResult struct {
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

// Result says that a job is OK once it has left a PR that has passed the check, if there is one.
func (j Job) Result() JobResult {
	return JobResult{
		Name: j.Name, Target: j.Target, Title: j.Title, State: j.State, Step: j.Step,
		Issue: j.Issue, PR: j.Pull, Check: j.Check, Reason: j.Reason,
		OK: !j.Failed && (j.State == model.JobDone || j.State == model.JobWatching),
	}
}

// Results returns the Result of each job.
func Results(jobs []Job) (results []JobResult) {
	for _, job := range jobs {
		results = append(results, job.Result())
	}
	return results
}

package api

import (
	"reflect"
	"slices"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// The calls on unattended work.
const (
	// Auto queues a job for each target, or finds the one that it has. It makes call-backs as Run does.
	Auto wire.Op[Request[Order], []Job] = "queue jobs"
	// Earlier returns, for each target, the session that its job would go on with. That has no name if there is none.
	Earlier wire.Op[Request[[]Target], []Session] = "earlier sessions"
	// Follow sends jobs as a Data frame whenever they change, until none is at work.
	Follow wire.Op[Request[FollowRequest], []Job] = "follow"
	// RunCheck checks a PR. It asks for the extras.
	RunCheck wire.Op[Request[CheckRequest], model.Check] = "check pull"
	// CheckCommit checks a commit of the user's as if it were a PR on its parent, and records nothing. It asks for the extras.
	CheckCommit wire.Op[Request[CommitRequest], model.Check] = "check commit"
	// Send keeps a message for an agent, and returns the session as it stands.
	Send wire.Op[Request[SendRequest], SessionState] = "send"
)

// Order is all that the jobs of one command need. It is stored until they end, so its fields are added and never changed.
type Order struct {
	StartRequest
	Targets  []Target `json:"targets"`
	Parallel int      `json:"parallel"`
	Watch    bool     `json:"watch"`
	// Check has no Command if there is none.
	Check       CheckCommand `json:"check"`
	Review      bool         `json:"review"`
	ReviewModel string       `json:"reviewModel"`
	Notify      model.Notify `json:"notify"`
	// Message is the user's own word to the agent of each job.
	Message string `json:"message,omitempty"`
	// Attempts is how many each new piece of work may take, if more than one. They take Models in turn, if there are any.
	Attempts int      `json:"attempts,omitempty"`
	Models   []string `json:"models,omitempty"`
}

// FollowRequest names jobs. With Watch, the call lasts until their watches have ended too.
type FollowRequest struct {
	IDs   []int64 `json:"ids"`
	Watch bool    `json:"watch"`
}

// Target is one of an item's ID, an issue or a PR on GitHub, a task, or the reason why the CLI could not read one.
type Target struct {
	// Label is what the user typed.
	Label   string         `json:"label"`
	ID      int64          `json:"id,omitempty"`
	Outside *OutsideIssue  `json:"outside,omitempty"`
	Task    string         `json:"task,omitempty"`
	Problem *problem.Error `json:"problem,omitempty"`
	// GitHub is set for a PR that is on GitHub. ID is then its counterpart in the forge, if it has one.
	GitHub *Feedback `json:"github,omitempty"`
	// ConflictsWith is the tip of the user's branch, if the PR conflicts with that.
	ConflictsWith string `json:"conflictsWith,omitempty"`
	// Redo is set by `forge eval`. Task is then that commit's message.
	Redo *model.Task `json:"redo,omitempty"`
	// Sandbox is set for a target that goes on in an earlier session, and stands in place of the order's.
	Sandbox *Sandbox `json:"sandbox,omitempty"`
}

// Sandbox is the part of a launch that a resume, a revision and a check take from the session.
type Sandbox struct {
	Environment model.Environment `json:"environment"`
	Limits      model.Limits      `json:"limits"`
	Given       model.Given       `json:"given"`
}

// In returns a launch with another sandbox.
func (l Launch) In(sandbox Sandbox) Launch {
	l.Environment, l.Limits, l.Given = sandbox.Environment, sandbox.Limits, sandbox.Given
	return l
}

// LaunchFor returns the launch of the job on one target.
func (o Order) LaunchFor(target Target) Launch {
	if target.Sandbox == nil {
		return o.Launch
	}
	return o.In(*target.Sandbox)
}

// Launches returns each launch that the targets need, once.
func (o Order) Launches() (launches []Launch) {
	for _, target := range o.Targets {
		launch := o.LaunchFor(target)
		if !slices.ContainsFunc(launches, func(other Launch) bool { return reflect.DeepEqual(launch, other) }) {
			launches = append(launches, launch)
		}
	}
	return launches
}

// OutsideIssue is an issue as the CLI read it on GitHub.
type OutsideIssue struct {
	model.Origin
	Title string `json:"title"`
	// Text is its description and its comments.
	Text string `json:"text"`
}

// CheckCommand is the user's check, and how long it may take.
type CheckCommand struct {
	Command string `json:"command"`
	Seconds int64  `json:"seconds"`
	// Tests are patterns of further test files. With NoProof, the check runs once and no more.
	Tests   []string `json:"tests,omitempty"`
	NoProof bool     `json:"noProof,omitempty"`
}

// CheckSpec is a check with the sandbox that it runs in.
type CheckSpec struct {
	CheckCommand
	Launch Launch `json:"launch"`
	Folder string `json:"folder"`
}

// CheckRequest names the PR to check.
type CheckRequest struct {
	CheckSpec
	ID int64 `json:"id"`
}

// CommitRequest names a commit that is in the forge. Its Fork is its parent.
type CommitRequest struct {
	CheckSpec
	On model.BaseCommit `json:"on"`
}

// Turn is what a job adds to a launch. It exists only within the supervisor.
type Turn struct {
	// ID lets a job that was interrupted know its own run.
	ID string
	// Input is for a program that takes no task.
	Input    string
	Delivery *guestapi.Delivery
	// Reviews is the number of the one PR that a reviewing agent may comment on.
	Reviews int64
	// Fork is where the reviewed PR left its base. Only what is in that commit counts as the user's.
	Fork string
	// ToMerge is a branch of the forge that the agent is to merge, and so gets beside its base.
	ToMerge string
	Apart   model.Apart
}

// SendRequest is text for a session's agent.
type SendRequest struct {
	Session string `json:"session"`
	Text    string `json:"text"`
}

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
	Proof  model.Proof      `json:"proof"`
	Made   []model.Attempt  `json:"made,omitempty"`
	Grade  model.Grade      `json:"grade,omitzero"`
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
	Proof  model.Proof      `json:"proof"`
	Reason string           `json:"reason"`
	// Attempts is set with --attempts.
	Attempts []AttemptResult `json:"attempts,omitempty"`
}

// AttemptResult is an attempt as scripts see it.
type AttemptResult struct {
	Session string           `json:"session"`
	Model   string           `json:"model"`
	PR      int64            `json:"pr"`
	Check   model.CheckState `json:"check"`
	Proof   model.Proof      `json:"proof"`
	Lines   int              `json:"lines"`
	Reason  string           `json:"reason"`
}

// Result says that a job is OK once it has left a PR that has passed the check, if there is one.
func (j Job) Result() JobResult {
	var attempts []AttemptResult
	for _, a := range j.Made {
		attempts = append(attempts, AttemptResult{a.Session, a.Model, a.PR, a.Check, a.Proof, a.Lines, a.Reason})
	}
	return JobResult{
		Name: j.Name, Target: j.Target, Title: j.Title, State: j.State, Step: j.Step,
		Issue: j.Issue, PR: j.Pull, Check: j.Check, Proof: j.Proof, Reason: j.Reason, Attempts: attempts,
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

package api

import (
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// The calls on unattended work.
const (
	// Auto queues a job for each target, or finds the one that it has. It makes call-backs as Run does.
	Auto wire.Op[Request[Order], []Job] = "queue jobs"
	// Follow sends jobs as a Data frame whenever they change, until none is at work.
	Follow wire.Op[Request[FollowRequest], []Job] = "follow"
	// RunCheck checks a PR. It asks for the extras.
	RunCheck wire.Op[Request[CheckRequest], model.Check] = "check pull"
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
	Notify      Notify       `json:"notify"`
}

// FollowRequest names jobs. With Watch, the call lasts until their watches have ended too.
type FollowRequest struct {
	IDs   []int64 `json:"ids"`
	Watch bool    `json:"watch"`
}

// Target is one of an item's ID, an issue on GitHub, a task, or the reason why the CLI could not read one.
type Target struct {
	// Label is what the user typed.
	Label   string         `json:"label"`
	ID      int64          `json:"id,omitempty"`
	Outside *OutsideIssue  `json:"outside,omitempty"`
	Task    string         `json:"task,omitempty"`
	Problem *problem.Error `json:"problem,omitempty"`
}

// OutsideIssue is an issue as the CLI read it on GitHub.
type OutsideIssue struct {
	model.Origin
	Title string `json:"title"`
	// Text is its description and its comments.
	Text string `json:"text"`
}

// Notify says how the end of an order is announced.
type Notify struct {
	// Command is a shell command, or empty for the desktop.
	Command string `json:"command"`
	Off     bool   `json:"off"`
	// Env is the little of the user's environment that a notification needs.
	Env []string `json:"env"`
}

// CheckCommand is the user's check, and how long it may take.
type CheckCommand struct {
	Command string `json:"command"`
	Seconds int64  `json:"seconds"`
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

// Turn is what a job adds to a launch. It exists only within the supervisor.
type Turn struct {
	// ID lets a job that was interrupted know its own run.
	ID string
	// Input is for a program that takes no task.
	Input    string
	Delivery *guestapi.Delivery
	// Reviews is the number of the one PR that a reviewing agent may comment on.
	Reviews int64
	// Fork is where the base's refs point, if not at the start commit.
	Fork string
}

// SendRequest is text for a session's agent.
type SendRequest struct {
	Session string `json:"session"`
	Text    string `json:"text"`
}

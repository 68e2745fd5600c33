// Package guestapi is what the supervisor and the guest say to each other.
// A running sandbox keeps its guest across an upgrade, so fields are added and never changed.
package guestapi

import (
	"syscall"

	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// Fixed places in every sandbox.
const (
	// Program is where images hold the guest.
	Program = "/usr/local/bin/forge-guest"
	// Home is the agent's home folder, and the mount point of the session's volume.
	Home = "/home/agent"
	// HeldDir is where a spare keeps the repository until its checkout.
	HeldDir = Home + "/.forge/held"
	// DoorAddress is the loopback listener that leads to the gateway.
	DoorAddress = "127.0.0.1:7437"
	// DoorURL is the base URL of the model's routes.
	DoorURL = "http://" + DoorAddress
	// RepositoryPath is the door's route to the session's repository.
	RepositoryPath = "/forge/repository.git"
	// CheckpointsPath leads to the same repository, and also tells a push what the session's checkpoints hold.
	CheckpointsPath = "/forge/checkpoints.git"
)

// The supervisor's calls to a guest.
const (
	// Hold makes in HeldDir a repository with some commits, and the files of the last. For each, a pack of what it adds follows as Data.
	Hold wire.Op[[]string, wire.None] = "hold"
	// Prepare makes the checkout from the pack that follows as Data. With Extras, a second stream follows the pack.
	Prepare wire.Op[Checkout, wire.None] = "prepare"
	// Give comes before Launch. With Dir, the stream of copies follows. The answer lists the paths that were left out.
	Give wire.Op[GiveRequest, []string] = "give"
	// Launch starts the agent. Unless it is detached, the call goes on as Attach does.
	Launch wire.Op[Process, Exit] = "launch"
	// Attach joins the agent's streams to the caller until the agent exits.
	Attach wire.Op[Size, Exit] = "attach"
	// Exec runs a second program, which ends with the call.
	Exec wire.Op[Process, Exit] = "exec"
	// Signal sends a signal to the agent's process group.
	Signal wire.Op[int, wire.None] = "signal"
	// Wait returns once the agent has exited and its output is delivered.
	Wait wire.Op[wire.None, Ending] = "wait"
	// SaveState pushes the agent's conversation, and returns its commit if there is one.
	SaveState wire.Op[StateRequest, string] = "save-state"
	// Restore follows Prepare when a session is resumed.
	Restore wire.Op[RestoreRequest, wire.None] = "restore"
	// WriteFiles writes the files of a Checkout again, when a session is resumed on its old volume.
	WriteFiles wire.Op[[]File, wire.None] = "furnish"
	// Checkpoint pushes what the forge lacks, and leaves the agent at work.
	Checkpoint wire.Op[SaveRequest, SaveReply] = "checkpoint"
	// Save ends every other process, then pushes a checkpoint of what the forge lacks.
	Save wire.Op[SaveRequest, SaveReply] = "save"
)

// Checkout describes the workspace that a session starts with.
type Checkout struct {
	Dir    string        `json:"dir"`
	Commit string        `json:"commit"`
	Base   string        `json:"base"`
	Branch string        `json:"branch"`
	Author model.Author  `json:"author"`
	Files  []File        `json:"files"`
	Extras *model.Extras `json:"extras,omitempty"`
	// Without Refs, Base points at Commit.
	Refs UserRefs `json:"refs,omitzero"`
	// Committed leaves the user's uncommitted work out, although the stream has it.
	Committed bool `json:"committed,omitempty"`
	// With Held, the pack has only what the kept commits lack, and is empty if that is nothing.
	Held *Held `json:"held,omitempty"`
}

// Held is what Hold has made.
type Held struct {
	Dir     string   `json:"dir"`
	Commits []string `json:"commits"`
	// Keep is how many of Commits, from the first, are in the checkout's history. Nothing stays of the others.
	Keep int `json:"keep"`
}

// GiveRequest has what a run gets of the user's that is never stored.
type GiveRequest struct {
	// Secrets are variables for every program that is started from now on.
	Secrets []string `json:"secrets"`
	// Dir is the checkout, or empty if there are no copies.
	Dir string `json:"dir"`
}

// File is written below Home.
type File struct {
	Path       string `json:"path"`
	Content    string `json:"content"`
	Executable bool   `json:"executable,omitempty"`
}

// Size is a terminal's size.
type Size struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// Terminal describes the user's terminal.
type Terminal struct {
	Size Size `json:"size"`
	// Env holds TERM and the other variables that say what the terminal can do.
	Env []string `json:"env"`
}

// Process is a program to run.
type Process struct {
	Args []string `json:"args"`
	Dir  string   `json:"dir"`
	Env  []string `json:"env"`
	// Subfolder is where it starts, below Dir, as far as that exists.
	Subfolder string `json:"subfolder,omitempty"`
	// LongTask, when set, is written to TaskFile first.
	LongTask string `json:"longTask,omitempty"`
	// Terminal, when set, gives the program a pseudo-terminal in place of pipes.
	Terminal *Terminal `json:"terminal,omitempty"`
	// Input, when set, is the whole of standard input.
	Input    *string `json:"input,omitempty"`
	Detached bool    `json:"detached"`
}

// Linux takes at most 128 KiB in one argument, so a longer task or command goes through a file.
const (
	// MaxArgument is the longest that goes on a command line.
	MaxArgument = 100 << 10
	// TaskFile holds one that is longer.
	TaskFile = Home + "/.forge/task"
	// RunTaskFile stands in its place for bash, and ReadTaskFile for an agent.
	RunTaskFile  = `eval "$(<` + TaskFile + `)"`
	ReadTaskFile = "Your task is in the file " + TaskFile + ". Read all of it, and do it."
)

// Fit returns text as an argument. If it is too long, it returns standIn, and the text for LongTask.
func Fit(text, standIn string) (argument, long string) {
	if len(text) > MaxArgument {
		return standIn, text
	}
	return text, ""
}

// Exit is how a program ended. A signal shows as 128 plus its number.
type Exit struct {
	Code int `json:"code"`
	// Displaced means that the program still runs, and another terminal has attached to it.
	Displaced bool `json:"displaced,omitempty"`
}

// ExitCode returns the Code of a process that has ended.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// Ending is the agent's exit, with the last of the output that no viewer took.
type Ending struct {
	Exit
	Unseen  []wire.Frame  `json:"unseen"`
	Streams model.Streams `json:"streams"`
}

// Type types a message at the agent's terminal, and presses Enter.
const Type wire.Op[Typing, wire.None] = "type"

// MessagesPath answers POST with the text of the user's new messages, or with nothing.
// With the query "last" it gives all that the model has not had, and if there are none, no more are accepted.
const MessagesPath = "/forge/messages"

// Typing is a message for a terminal.
type Typing struct {
	Text string `json:"text"`
}

// Unattended is what the guest does before and after an agent works on a task.
type Unattended struct {
	FollowUp *FollowUp `json:"followUp,omitempty"`
	Delivery *Delivery `json:"delivery,omitempty"`
	// Subfolder is as in Process. The guest itself stays at the top.
	Subfolder string `json:"subfolder,omitempty"`
}

// FollowUp runs the agent again on a message, which is the standard input or else goes between Before and After.
type FollowUp struct {
	Before  []string `json:"before"`
	After   []string `json:"after"`
	OnStdin bool     `json:"onStdin"`
}

// Delivery commits and pushes what a job's agent leaves behind.
type Delivery struct {
	// Start is the commit that the session began from, on the user's branch Base.
	Start string `json:"start"`
	Base  string `json:"base"`
	// Branch takes the work, unless the agent has pushed to another. If it has a PR, the agent begins there, and no other will do.
	Branch string `json:"branch"`
	HasPR  bool   `json:"hasPr"`
	// SetAside keeps what is uncommitted at the start out of the PR, because some of it may be the user's.
	SetAside bool   `json:"setAside"`
	Subject  string `json:"subject"`
	// Attachments are the paths that the prompt names. The files are fetched before the agent starts.
	Attachments []string `json:"attachments,omitempty"`
}

// What `forge-guest pod …` uses and prints. On Kubernetes it does what an engine would do from outside.
const (
	// CanaryPort is where a canary listens.
	CanaryPort = "7438"
	// Reached is printed once for each address that took a connection.
	Reached = "reached"
	// Missed is printed once for each address that did not.
	Missed = "missed"
	// Halting is printed before the container is ended.
	Halting = "halting"
)

package guestapi

import "forge/pkg/api/wire"

// Type types a message at the agent's terminal, and presses Enter.
const Type wire.Op[Typing, wire.None] = "type"

// MessagesPath answers POST with the text of the user's new messages, or with nothing.
// With the query "last" it gives all that the model has not had, and if there are none, no more are accepted.
const MessagesPath = "/forge/messages"

// Typing is a message for a terminal.
type Typing struct {
	Text string `json:"text"`
}

// Attendance is what the guest does around an agent that works on a task.
type Attendance struct {
	FollowUp *FollowUp `json:"followUp,omitempty"`
	Delivery *Delivery `json:"delivery,omitempty"`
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
}

package model

import "time"

// ActivityState says whose turn it is in a running session.
type ActivityState string

// The states. A waiting agent needs the user's word, and a blocked one their answer to a grant.
const (
	AgentWorking ActivityState = "working"
	AgentWaiting ActivityState = "waiting"
	AgentBlocked ActivityState = "blocked"
)

// Activity is what a running session's agent is doing. State is empty where that is not known.
type Activity struct {
	State ActivityState `json:"state"`
	Since time.Time     `json:"since,omitzero"`
	// Task is what the user last asked for, and Action the agent's last step. Each is one short line of untrusted text.
	Task   string `json:"task"`
	Action string `json:"action"`
}

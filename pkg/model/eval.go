package model

// Task is a past commit of the user's, which an agent is to redo from its parent for `forge eval`.
type Task struct {
	// ForgeSlug names the forge's repository that has the history. The agent works in another.
	ForgeSlug string `json:"forgeSlug"`
	Commit    string `json:"commit"`
	Parent    string `json:"parent"`
}

// Grade is how an agent has done on a Task. It is zero until that is known.
type Grade struct {
	Solved bool `json:"solved"`
	// Detail says why, in forge's words.
	Detail string `json:"detail"`
	// The rest is the agent's, without the check.
	Model string `json:"model"`
	Tokens
	Seconds int64 `json:"seconds"`
}

package model

// Setup installs a project's dependencies. It runs once, and sandboxes start from a copy of its result.
type Setup struct {
	// Command is for bash, at the top of the checkout. It is empty if there is no set-up.
	Command string `json:"command"`
	// Seconds is how long it may run.
	Seconds int64 `json:"seconds"`
}

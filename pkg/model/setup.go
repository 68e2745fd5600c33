package model

// Setup installs a project's dependencies. It runs once, and sandboxes start from a copy of its result.
type Setup struct {
	// Command is for bash, at the top of the checkout. It is empty if there is no set-up.
	Command string `json:"command"`
}

// SetupLimits bound how long a set-up may run, and the bytes of all the results that are kept.
type SetupLimits struct {
	Seconds int64 `json:"seconds"`
	Cache   int64 `json:"cache"`
}

package model

// Environment is what a project needs in order to run in a sandbox. A revision and a check of a PR get its session's.
type Environment struct {
	Toolchain Toolchain `json:"toolchain"`
	Setup     Setup     `json:"setup,omitzero"`
	// Variables are the user's own, as KEY=VALUE. None of them looks like a secret.
	Variables []string `json:"variables,omitempty"`
}

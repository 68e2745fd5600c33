package model

import "strings"

// Environment is what a project needs in order to run in a sandbox. A revision and a check of a PR get its session's.
type Environment struct {
	Toolchain Toolchain `json:"toolchain"`
	Setup     Setup     `json:"setup,omitzero"`
	// AgentsBranch names a checked-out branch of an agent's that the user's commit stands on, which their yes
	// to the set-up does not cover.
	AgentsBranch string `json:"agentsBranch,omitempty"`
	// Variables are the user's own, as KEY=VALUE. None of them looks like a secret.
	Variables []string `json:"variables,omitempty"`
	// SecretNames are those of the secret variables that the user has let in. Their values are never stored.
	SecretNames []string `json:"secretNames,omitempty"`
	// Copies are ignored files and folders of the user's, by their paths in the checkout. Each run reads them afresh.
	Copies []string `json:"copies,omitempty"`
	// SecretFiles are the paths, among or below Copies, that the user has let in although they look like secrets.
	SecretFiles []string `json:"secretFiles,omitempty"`
	// Services run beside the sandbox. Each comes after those that it waits for.
	Services []Service `json:"services,omitempty"`
	// Subfolder is where the agent starts, below the top of the checkout.
	Subfolder string `json:"subfolder,omitempty"`
}

// Given is what one run gets of the user's, as its Environment asks. It is never stored with a session.
type Given struct {
	// Secrets are variables, as KEY=VALUE.
	Secrets []string `json:"secrets,omitempty"`
	// Files are those of Copies that could be read, and SecretFiles the secrets among or below them.
	Files       []string `json:"files,omitempty"`
	SecretFiles []string `json:"secretFiles,omitempty"`
	// TimeZone is a value for TZ.
	TimeZone string `json:"timeZone,omitempty"`
}

// SecretNames names the secret variables and files.
func (g Given) SecretNames() []string { return append(VariableNames(g.Secrets), g.SecretFiles...) }

// VariableName returns the KEY of KEY=VALUE.
func VariableName(variable string) string {
	name, _, _ := strings.Cut(variable, "=")
	return name
}

// VariableNames returns the KEY of each KEY=VALUE.
func VariableNames(variables []string) (names []string) {
	for _, variable := range variables {
		names = append(names, VariableName(variable))
	}
	return names
}

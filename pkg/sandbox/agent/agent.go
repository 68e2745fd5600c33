// Package agent describes the programs that run in a sandbox. An agent is data, not a code path.
package agent

import (
	"slices"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// The model servers that an agent can speak to.
const (
	Ollama    = "ollama"
	Anthropic = "anthropic"
)

// Process returns the command that runs the agent with the user's arguments, on a task or without one.
// piped means that the user has input for it besides the task.
func Process(a model.Agent, task *string, args []string, piped bool) guestapi.Process {
	switch {
	case task == nil && len(args) == 0 && a.Bare != nil:
		return guestapi.Process{Args: a.Bare}
	case task == nil:
		return guestapi.Process{Args: slices.Concat(a.Command, args)}
	case !a.TaskOnStdin && piped:
		return guestapi.Process{Args: slices.Concat(a.Command, a.TaskArgs, []string{*task}, args)}
	case !a.TaskOnStdin:
		return guestapi.Process{Args: slices.Concat(a.Command, a.TaskArgs, []string{*task}, args), Input: new("")}
	case !piped:
		return guestapi.Process{Args: slices.Concat(a.Command, a.TaskArgs, args), Input: task}
	case a.JoinsInput:
		return guestapi.Process{Args: slices.Concat(a.Command, a.TaskArgs, args, []string{"--", *task})}
	}
	const taskThenInput = `exec "${@:2}" < <(printf '%s\n\n' "$1"; cat)`
	return guestapi.Process{Args: slices.Concat([]string{"bash", "-c", taskThenInput, "forge", *task}, a.Command, a.TaskArgs, args)}
}

// FollowUp says how to give the agent another task, with the arguments that continue its conversation.
func FollowUp(a model.Agent, args []string) *guestapi.FollowUp {
	return &guestapi.FollowUp{Before: slices.Concat(a.Command, a.TaskArgs), After: args, OnStdin: a.TaskOnStdin}
}

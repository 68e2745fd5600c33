// Package agent describes the programs that run in a sandbox. An agent is data, not a code path.
package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"forge"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/problem"
)

// Agent says how to install, set up and start one program. Env and Files are templates over a Place.
type Agent struct {
	Name string
	// Package is the pinned npm package that holds Program. It is empty when the image has all that is needed.
	Package string
	Program string
	// Command starts the agent. The user's arguments follow it.
	Command []string
	// Bare replaces Command when there are no arguments and no task.
	Bare []string
	// TaskArgs follow Command for a task. The task follows them, or with TaskOnStdin is the standard input.
	TaskArgs    []string
	TaskOnStdin bool
	// NeedsModel and NeedsTerminal say what the agent cannot start without. A task stands in for a terminal.
	NeedsModel    bool
	NeedsTerminal bool
	// State lists where, below its home folder, the agent keeps its conversations. ResumeArgs continue the last one.
	State      []string
	ResumeArgs []string
	// Env is for every session, and LocalEnv for one with Ollama. A variable whose value comes out empty is not set.
	Env, LocalEnv []string
	Files         []guestapi.File
}

// Place is what an agent is told about its session.
type Place struct {
	Session, Dir, Branch, Base, Model string
	// Window is the model's context, or 0 if that is not known.
	Window int
	// Local and Anthropic say what stands behind the model's door. With Anthropic, Model may be empty or an alias.
	Local, Anthropic bool
	Plan             bool
}

// Pinned is the one model that the door takes, or empty where it takes any of Anthropic's.
func (p Place) Pinned() string {
	if p.Local || strings.HasPrefix(p.Model, "claude-") {
		return p.Model
	}
	return ""
}

// Door is the base URL of the model's routes.
func (Place) Door() string { return guestapi.DoorURL }

// Find returns the agent called name.
func Find(name string) (Agent, error) {
	agents := builtIn()
	found, known := agents[name]
	if !known {
		return Agent{}, problem.New(fmt.Sprintf("there is no agent called %q", name),
			"Choose one of: "+strings.Join(slices.Sorted(maps.Keys(agents)), ", ")+".")
	}
	found.Name = name
	return found, nil
}

// All returns every agent.
func All() []Agent {
	var all []Agent
	for name, found := range builtIn() {
		found.Name = name
		all = append(all, found)
	}
	return all
}

// Process returns the command that runs the agent with the user's arguments, on a task or without one.
// piped means that the user has input for it besides the task.
func (a Agent) Process(task *string, args []string, piped bool) guestapi.Process {
	switch {
	case task != nil && piped && a.TaskOnStdin:
		return guestapi.Process{Args: slices.Concat(a.Command, a.TaskArgs, args, []string{"--", *task})}
	case task != nil && piped:
		return guestapi.Process{Args: slices.Concat(a.Command, a.TaskArgs, []string{*task}, args)}
	case task != nil && a.TaskOnStdin:
		return guestapi.Process{Args: slices.Concat(a.Command, a.TaskArgs, args), Input: task}
	case task != nil:
		return guestapi.Process{Args: slices.Concat(a.Command, a.TaskArgs, []string{*task}, args), Input: new("")}
	case len(args) == 0 && a.Bare != nil:
		return guestapi.Process{Args: a.Bare}
	}
	return guestapi.Process{Args: slices.Concat(a.Command, args)}
}

// SetUp returns the agent's environment, and the files of its home folder.
func (a Agent) SetUp(place Place) (env []string, files []guestapi.File, err error) {
	templates, err := template.ParseFS(forge.Files(), "docker/guide.md")
	if err != nil {
		return nil, nil, err
	}
	expand := func(text string) string {
		var out strings.Builder
		var parsed *template.Template
		if err == nil {
			parsed, err = templates.New("value").Parse(text)
		}
		if err == nil {
			err = parsed.Execute(&out, place)
		}
		return out.String()
	}
	variables := []string{"FORGE_SESSION={{.Session}}", "FORGE_BASE={{.Base}}"}
	if place.Local || place.Anthropic {
		variables = append(variables, modelEnv()...)
	}
	if place.Local {
		variables = slices.Concat(variables, ollamaEnv(), a.LocalEnv)
	}
	for _, variable := range append(variables, a.Env...) {
		if expanded := expand(variable); !strings.HasSuffix(expanded, "=") {
			env = append(env, expanded)
		}
	}
	for _, file := range append([]guestapi.File{{Path: "FORGE.md", Content: guide}}, a.Files...) {
		files = append(files, guestapi.File{Path: file.Path, Content: expand(file.Content)})
	}
	return env, files, err
}

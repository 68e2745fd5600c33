package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"forge/e2e/internal/scripted"
)

// usersOllama returns the address that the user's own settings give.
func (d *demo) usersOllama() (string, error) {
	printed, err := d.output(".", d.program, "config", "--json")
	if err != nil {
		return "", err
	}
	var entries []struct{ Key, Value string }
	if err := json.Unmarshal(printed, &entries); err != nil {
		return "", err
	}
	for _, entry := range entries {
		if slices.Contains([]string{"FORGE_OLLAMA_URL", "FORGE_OLLAMA_CPU_URL", "OLLAMA_HOST"}, entry.Key) {
			return entry.Value, nil
		}
	}
	return "", errors.New("forge config names no Ollama")
}

func hasUsableModel(address string) bool {
	base, err := url.Parse(address)
	if err != nil {
		return false
	}
	client := api.NewClient(base, &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{}})
	installed, err := client.List(context.Background())
	return err == nil && slices.ContainsFunc(installed.Models, func(candidate api.ListModelResponse) bool {
		if candidate.RemoteHost != "" {
			return false
		}
		details, err := client.Show(context.Background(), &api.ShowRequest{Model: candidate.Name})
		return err == nil && slices.Contains(details.Capabilities, model.CapabilityTools)
	})
}

// session has Claude Code open a PR, and returns its number.
func (d *demo) session(ollama string) (string, error) {
	if hasUsableModel(ollama) {
		say("Running Claude Code with your Ollama at " + ollama + ". A local model can take minutes.")
		if number, err := d.work(ollama, cloneTask); err == nil {
			return number, nil
		}
		say("Your model opened no PR. docs/ollama.md has the usual causes.")
	} else {
		say("No Ollama with a usable model answers at " + ollama + ".")
	}
	return d.workScripted(cloneTask,
		scripted.Step{Bash: "echo 'forge runs a coding agent in a sealed sandbox, and hands its work back as a pull request.' > DEMO.md"},
		scripted.Step{Bash: "git add DEMO.md && git commit -m 'Say what the project does' && git push"},
		scripted.Step{Bash: "gh pr create --title 'Say what the project does' --body 'Adds DEMO.md.'"},
		scripted.Step{Text: "I added DEMO.md and opened a pull request."})
}

func (d *demo) workScripted(task string, script ...scripted.Step) (string, error) {
	say("Running Claude Code with a SCRIPTED model: its replies are fixed. The agent, the sandbox and the forge are real.")
	server, err := scripted.Start([]scripted.Model{{Name: "scripted", Tools: true}}, script...)
	if err != nil {
		return "", err
	}
	defer server.Close()
	d.env = append(d.env, "FORGE_AGENT_MODEL=scripted")
	return d.work(server.URL(), task)
}

func (d *demo) work(ollama, task string) (string, error) {
	d.env = append(d.env, "FORGE_OLLAMA_URL="+ollama)
	if err := d.forge("-p", task); err != nil {
		return "", err
	}
	printed, err := d.output(d.clone, d.program, "list", "--json")
	var items []struct {
		Number int
		Kind   string
	}
	if err == nil {
		err = json.Unmarshal(printed, &items)
	}
	for _, item := range items {
		if item.Kind == "pr" {
			return strconv.Itoa(item.Number), nil
		}
	}
	return "", errors.Join(err, errors.New("the agent opened no PR"))
}

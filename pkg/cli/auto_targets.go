package cli

import (
	"fmt"
	"io"
	"strings"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/job"
	"forge/pkg/workstation/github"
)

// maxTasks keeps a command's tasks within one message to the supervisor.
const maxTasks = 2 * maxTask

// parseTargets checks only their form. A target that does not exist fails later, and the others go on.
func parseTargets(stdin io.Reader, words, tasks []string) (targets []api.Target, err error) {
	switch count := len(words) + len(tasks); {
	case count == 0:
		return nil, usageError("there is no target",
			"Give an issue's or a PR's number, its URL on GitHub, or a task with -p.")
	case count > job.MaxTargets:
		return nil, usageError(fmt.Sprintf("one command takes at most %d targets", job.MaxTargets),
			"Queue them in parts.")
	}
	for _, word := range words {
		target, err := parseTarget(word)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	size := 0
	for _, text := range tasks {
		task, err := readTask(stdin, text)
		if err != nil {
			return nil, err
		}
		size += len(*task)
		if size > maxTasks {
			return nil, usageError("the tasks are too long for one command", "Queue them in parts.")
		}
		targets = append(targets, api.Target{Label: "task", Task: *task})
	}
	return targets, nil
}

func parseTarget(word string) (api.Target, error) {
	if !strings.Contains(word, "/") {
		id, err := parseNumber([]string{word})
		if err != nil {
			return api.Target{}, usageError(err.Error(), "A task follows -p, and `forge list` shows the numbers.")
		}
		return api.Target{Label: fmt.Sprintf("#%d", id), ID: id}, nil
	}
	parse, isPull := github.ParseIssueURL, github.IsPullURL(word)
	if isPull {
		parse = github.ParsePullURL
	}
	repo, number, err := parse(word)
	if err != nil {
		return api.Target{}, misuse(err)
	}
	origin := model.Origin{Host: repo.Host, Repo: strings.ToLower(repo.FullName()), Number: number}
	target := api.Target{Label: fmt.Sprintf("%s#%d", origin.Repo, number)}
	if isPull {
		target.GitHub = &api.Feedback{OutsidePull: model.OutsidePull{Origin: origin}}
	} else {
		target.Outside = &api.OutsideIssue{Origin: origin}
	}
	return target, nil
}

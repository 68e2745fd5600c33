package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/job"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/github"
)

// maxTasks keeps a command's tasks within one message to the supervisor.
const maxTasks = 2 * maxTask

// parseTargets checks only their form. A target that does not exist fails later, and the others go on.
func parseTargets(stdin io.Reader, words, tasks []string) (targets []api.Target, err error) {
	switch count := len(words) + len(tasks); {
	case count == 0:
		return nil, usageError("there is no target",
			"Give an issue's or a PR's number, an issue's URL on GitHub, or a task with -p.")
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
	repo, number, err := github.ParseIssueURL(word)
	if err != nil {
		return api.Target{}, misuse(err)
	}
	origin := model.Origin{Host: repo.Host, Repo: strings.ToLower(repo.FullName()), Number: number}
	return api.Target{Label: fmt.Sprintf("%s#%d", origin.Repo, number), Outside: &api.OutsideIssue{Origin: origin}}, nil
}

// readGitHubIssues runs here and not in the supervisor, because this is where the user's login is.
func readGitHubIssues(ctx context.Context, console *ui.Console, targets []api.Target) []api.Target {
	clients := map[string]*github.Client{}
	for i, target := range targets {
		issue := target.Outside
		if issue == nil {
			continue
		}
		console.Progress("reading " + issue.URL())
		var err error
		if clients[issue.Host] == nil {
			clients[issue.Host], err = github.Connect(ctx, issue.Host, github.Options{})
		}
		if err == nil {
			owner, name, _ := strings.Cut(issue.Repo, "/")
			repo := github.Repo{Host: issue.Host, Owner: owner, Name: name}
			issue.Title, issue.Text, err = clients[issue.Host].ReadIssue(ctx, repo, issue.Number)
		}
		if err != nil {
			targets[i].Outside, targets[i].Problem = nil, problem.From(err)
		}
	}
	return targets
}

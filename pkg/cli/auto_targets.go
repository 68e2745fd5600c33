package cli

import (
	"context"
	"fmt"
	"strings"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/job"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/github"
)

// maxTasks keeps a command's tasks within one message to the supervisor.
const maxTasks = 2 * maxTask

// parseTargets refuses what is no target at all. One that may not exist is left to fail alone.
func (a *app) parseTargets(words, tasks []string) (targets []api.Target, err error) {
	switch count := len(words) + len(tasks); {
	case count == 0:
		return nil, usageError("there is no target", "Give an issue's or a PR's number, an issue's URL on GitHub, or a task with -p.")
	case count > job.MaxTargets:
		return nil, usageError(fmt.Sprintf("one command takes at most %d targets", job.MaxTargets), "Queue them in parts.")
	}
	for _, word := range words {
		target := api.Target{Label: word}
		if !strings.Contains(word, "/") {
			if target.ID, err = parseNumber([]string{word}); err != nil {
				return nil, usageError(err.Error(), "A task follows -p, and `forge list` shows the numbers.")
			}
			target.Label = fmt.Sprintf("#%d", target.ID)
		} else if repo, number, err := github.ParseIssueURL(word); err != nil {
			return nil, misuse(err)
		} else {
			origin := model.Origin{Host: repo.Host, Repo: strings.ToLower(repo.FullName()), Number: number}
			target = api.Target{Label: fmt.Sprintf("%s#%d", origin.Repo, number), Outside: &api.OutsideIssue{Origin: origin}}
		}
		targets = append(targets, target)
	}
	size := 0
	for _, text := range tasks {
		task, err := a.readTask(text)
		if err != nil {
			return nil, err
		}
		if size += len(*task); size > maxTasks {
			return nil, usageError("the tasks are too long for one command", "Queue them in parts.")
		}
		targets = append(targets, api.Target{Label: "task", Task: *task})
	}
	return targets, nil
}

// readGitHubIssues reads the issues that are on GitHub, here, where the user's login is.
func (a *app) readGitHubIssues(ctx context.Context, targets []api.Target) []api.Target {
	clients := map[string]*github.Client{}
	for i, target := range targets {
		issue := target.Outside
		if issue == nil {
			continue
		}
		a.console.Progress("reading " + issue.URL())
		var err error
		if clients[issue.Host] == nil {
			clients[issue.Host], err = github.Connect(ctx, issue.Host, github.Options{})
		}
		if err == nil {
			owner, name, _ := strings.Cut(issue.Repo, "/")
			issue.Title, issue.Text, err = clients[issue.Host].ReadIssue(ctx, github.Repo{Host: issue.Host, Owner: owner, Name: name}, issue.Number)
		}
		if err != nil {
			targets[i].Outside, targets[i].Problem = nil, problem.From(err)
		}
	}
	return targets
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/feedback"
	"forge/pkg/workstation/github"
)

// linkTargets finds the forge's PR for each target that is on GitHub too, and gives a URL that PR's number.
// A URL begins anew if its earlier work has ended, or with a name for a new session.
func linkTargets(ctx context.Context, e *env, o autoOptions) ([]api.LinkedPull, error) {
	linked := make([]api.LinkedPull, len(o.targets))
	mayBePull := func(target api.Target) bool { return target.ID != 0 || target.GitHub != nil }
	if !slices.ContainsFunc(o.targets, mayBePull) || !e.hasState() {
		return linked, nil
	}
	found, err := control.Call(ctx, e.link, api.Linked, o.targets)
	copy(linked, found)
	for i, target := range o.targets {
		switch pull := linked[i]; {
		case target.GitHub == nil:
		case pull.Ended != nil, o.name != "" && o.name != pull.Session:
			linked[i] = api.LinkedPull{}
		default:
			o.targets[i].ID = pull.ID
		}
	}
	return linked, err
}

// readGitHub runs here and not in the supervisor, because this is where the user's login is.
// It returns the targets that need a job, and a result for each of the others.
func readGitHub(ctx context.Context, reader *feedback.Reader, targets []api.Target, linked []api.LinkedPull) (work []api.Target, idle []api.Job) {
	for i, target := range targets {
		var err error
		if target.Outside != nil {
			err = readIssue(ctx, reader, target.Outside)
		} else if target.GitHub != nil || linked[i].ID != 0 {
			target.GitHub, err = readPull(ctx, reader, target, linked[i])
		}
		if errors.Is(err, feedback.ErrNothing) {
			reason := "nothing to do: " + target.GitHub.URL() + " has no new comment, failed check or conflict"
			reader.Console.Notice(ui.Line(target.Label+": "+reason) + ". -m TEXT tells the agent what to change")
			idle = append(idle, api.Job{Target: target.Label, Title: linked[i].Title, State: model.JobDone, Pull: target.ID, Reason: reason})
			continue
		}
		if err != nil {
			target.Outside, target.Problem = nil, problem.From(err)
		}
		work = append(work, target)
	}
	return work, idle
}

func readIssue(ctx context.Context, reader *feedback.Reader, issue *api.OutsideIssue) error {
	reader.Console.Progress("reading " + issue.URL())
	client, err := reader.Client(ctx, issue.Host)
	if err != nil {
		return err
	}
	owner, name, _ := strings.Cut(issue.Repo, "/")
	title, text, err := client.ReadIssue(ctx, github.Repo{Host: issue.Host, Owner: owner, Name: name}, issue.Number)
	var inTitle, inText int
	issue.Title, inTitle = inspect.MaskOutside(title)
	issue.Text, inText = inspect.MaskOutside(text)
	feedback.NoticeMasked(reader.Console, fmt.Sprintf("%s#%d", issue.Repo, issue.Number), inTitle+inText)
	return err
}

func readPull(ctx context.Context, reader *feedback.Reader, target api.Target, linked api.LinkedPull) (*api.Feedback, error) {
	unread := &api.Feedback{OutsidePull: linked.On}
	if target.GitHub != nil {
		unread = target.GitHub
	}
	switch {
	case linked.Ended != nil:
		return unread, linked.Ended
	case linked.Busy:
		return unread, nil // The supervisor says who is at work there.
	}
	return reader.Read(ctx, unread.Origin, linked, target.GitHub != nil)
}

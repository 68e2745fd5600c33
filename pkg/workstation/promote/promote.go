// Package promote carries what a person accepted from the forge to GitHub, exactly once.
// It runs in the user's command, so their GitHub credentials never reach the supervisor.
package promote

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/workspace"
)

// Options are the user's choices.
type Options struct {
	// ID is the one item to promote, or 0 to walk them all. Kind, when set, narrows either.
	ID   int64
	Kind model.ItemKind

	Yes, DryRun, Draft           bool
	AllowSecrets, AllowWorkflows bool
	// AllowNew opens a new PR if the one on GitHub was closed, merged or force-pushed.
	AllowNew bool
	// AllowDrop lets a replaced branch lose commits that the agent did not make.
	AllowDrop    bool
	Branch, Base string
	GitHub       github.Settings
}

// Run is one promote command.
type Run struct {
	Options
	// Console shows each plan on Out, and asks.
	Console *ui.Console
	Link    control.Link
	Repo    *workspace.Repository

	scratch *workspace.Scratch
	dest    github.Destination
	client  *github.Client
	memory  memory
}

// skip is a reason to pass over an item. In a walk it is no failure.
type skip struct{ error }

func (s skip) Unwrap() error { return s.error }

// Do promotes the chosen items. It returns what became of each, even when it fails.
func (r *Run) Do(ctx context.Context) (results []Result, err error) {
	if !r.DryRun {
		lock := flock.New(filepath.Join(r.Link.Paths.State, "promote-"+r.Repo.Slug+".lock"))
		r.Console.Progress("waiting for another promote to finish")
		if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
		defer func() { _ = lock.Close() }()
	}
	r.Console.Progress("reading the forge")
	r.memory = memory{heads: map[github.Repo]map[string]string{}}
	if r.scratch, err = r.Repo.Scratch(ctx); err != nil {
		return nil, err
	}
	defer func() { _ = r.scratch.Close() }()
	if r.ID == 0 {
		return r.walk(ctx)
	}
	result, err := r.promoteOne(ctx, r.ID)
	return []Result{result}, err
}

func (r *Run) promoteOne(ctx context.Context, id int64) (Result, error) {
	result := Result{Number: id}
	err := r.promote(ctx, id, &result)
	if err != nil {
		result.Status, result.Reason = Failed, err.Error()
	}
	if _, skipped := errors.AsType[skip](err); skipped {
		result.Status = Skipped
	}
	return result, err
}

func (r *Run) promote(ctx context.Context, id int64, result *Result) error {
	details, err := r.examine(ctx, id)
	if err != nil {
		return err
	}
	*result = Result{Number: details.ID, Kind: details.Kind, Title: details.Title}
	if r.Kind != "" && details.Kind != r.Kind {
		noun := "an issue"
		if details.Kind == model.PullRequest {
			noun = "a PR"
		}
		return problem.New(fmt.Sprintf("#%d is %s", id, noun), fmt.Sprintf("Use `forge promote %d`.", id))
	}
	if origin := details.Review.Origin; origin != nil {
		return skip{problem.New(fmt.Sprintf("#%d is a copy of %s", id, origin.URL()), "Promote the PR that fixes it.")}
	}
	if done, err := r.finishEarlier(ctx, &details, result); done || err != nil {
		return err
	}
	if details.State == model.Closed {
		return problem.New(fmt.Sprintf("#%d is closed", id), fmt.Sprintf("To promote it, run `forge reopen %d` first.", id))
	}
	work, err := proposal.Load(ctx, r.Link, r.scratch, details)
	if err != nil {
		return err
	}
	if work.Standing.Blocked() {
		changes := &proposal.Sheet{}
		work.SinceApproval(ctx, changes)
		r.Console.Say(strings.TrimPrefix(changes.String(), "\n"))
	}
	decided, err := decide(work.Item, r.Options, r.Console.Interactive())
	if err != nil {
		return err
	}
	p, err := r.plan(ctx, work, decided.basis)
	if err != nil {
		return err
	}
	p.fill(result)
	r.Console.Done()
	// A sheet is safe for a terminal already, and Console.Print would spell out its colours.
	if _, err := fmt.Fprintln(r.Console.Out, p.describe(r.Console.Style())); err != nil {
		return err
	}
	if r.DryRun {
		result.Status = Planned
		r.Console.Notice("dry run: nothing was written" + r.wouldNeed(p))
		return nil
	}
	if err := r.consent(ctx, p, decided.ask); err != nil {
		return err
	}
	if len(p.toSign) > 0 {
		if err := r.sign(ctx, p); err != nil {
			return err
		}
		p.fill(result)
	}
	return r.publish(ctx, p, result)
}

func (r *Run) connect(ctx context.Context) (err error) {
	if r.client != nil {
		return nil
	}
	if r.dest, err = github.Resolve(ctx, r.Repo.Git, r.GitHub); err != nil {
		return err
	}
	r.Console.Progress("asking " + r.dest.Base.Host)
	r.client, err = github.Connect(ctx, r.dest.Base.Host, github.Options{KeepFacts: r.DryRun, OnWait: func(wait time.Duration) {
		r.Console.Notice(fmt.Sprintf("waiting %s for GitHub's rate limit", wait.Round(time.Second)))
	}})
	return err
}

var errQuit = errors.New("you quit")

func (r *Run) walk(ctx context.Context) (results []Result, err error) {
	items, err := r.list(ctx)
	items = slices.DeleteFunc(items, func(item api.Item) bool { return !item.Waiting() || (r.Kind != "" && item.Kind != r.Kind) })
	switch {
	case err != nil:
		return nil, err
	case len(items) == 0:
		r.Console.Notice("there is nothing to promote")
		return nil, nil
	case !r.Yes && !r.DryRun && !r.Console.Interactive():
		return nil, problem.New("there is no terminal to ask at", "Add --yes to promote the approved items, or name one by its number.")
	}
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	failures := 0
	// Oldest first, so that an issue has its number on GitHub before the PR that mentions it.
	for _, item := range slices.Backward(items) {
		result, err := r.promoteOne(ctx, item.ID)
		results = append(results, result)
		if errors.Is(err, errQuit) || ctx.Err() != nil {
			break
		}
		if err != nil {
			failure := problem.From(err)
			r.Console.Notice(strings.TrimSpace(fmt.Sprintf("#%d %s: %s\n%s", item.ID, result.Status, failure.Cause, failure.Remedy)))
		}
		if result.Status == Failed {
			failures++
		}
	}
	if failures > 0 && ctx.Err() == nil {
		return results, errors.New(ui.Count(failures, "item") + " could not be promoted")
	}
	return results, ctx.Err()
}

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

	"forge/pkg/internal/control"
	"forge/pkg/internal/gitea"
	"forge/pkg/internal/github"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/inspect"
	"forge/pkg/internal/problem"
	"forge/pkg/internal/proposal"
	"forge/pkg/internal/store"
	"forge/pkg/internal/ui"
	"forge/pkg/internal/wire"
	"forge/pkg/internal/workspace"
)

// Options are the user's choices.
type Options struct {
	// ID is the one item to promote, or 0 to walk them all. Kind, when set, narrows either.
	ID   int64
	Kind guestapi.ItemKind

	Yes, DryRun, Draft           bool
	AllowSecrets, AllowWorkflows bool
	Branch, Base                 string
	GitHub                       github.Settings
}

// Status is what became of an item.
type Status string

// The statuses.
const (
	Promoted        Status = "promoted"
	Updated         Status = "updated"
	AlreadyPromoted Status = "already promoted"
	Planned         Status = "planned"
	Skipped         Status = "skipped"
	Failed          Status = "failed"
)

// Result is one object of `forge promote --json`.
type Result struct {
	Number int64             `json:"number"`
	Kind   guestapi.ItemKind `json:"kind"`
	Title  string            `json:"title"`
	Status Status            `json:"status"`
	Reason string            `json:"reason,omitempty"`
	URL    string            `json:"url,omitempty"`
	Basis  store.Basis       `json:"basis,omitempty"`

	Repo      string            `json:"repo,omitempty"`
	Branch    string            `json:"branch,omitempty"`
	Base      string            `json:"base,omitempty"`
	HeadSHA   string            `json:"headSha,omitempty"`
	Commits   []string          `json:"commits,omitempty"`
	Warnings  []inspect.Warning `json:"warnings,omitempty"`
	Receipt   *store.Receipt    `json:"receipt,omitempty"`
	Conflicts bool              `json:"conflicts,omitempty"`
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
}

// skip is a reason to pass over an item. In a walk it is no failure.
type skip struct{ error }

func (s skip) Unwrap() error { return s.error }

var errQuit = errors.New("you quit")

// Do promotes the chosen items. It returns what became of each, even when it fails.
func (r *Run) Do(ctx context.Context) (results []Result, err error) {
	if !r.DryRun {
		turn := flock.New(filepath.Join(r.Link.Paths.State, "promote-"+r.Repo.Slug+".lock"))
		r.Console.Progress("waiting for another promote to finish")
		if _, err := turn.TryLockContext(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
		defer func() { _ = turn.Close() }()
	}
	r.Console.Progress("reading the forge")
	if r.scratch, err = r.Repo.Scratch(ctx); err != nil {
		return nil, err
	}
	defer func() { _ = r.scratch.Close() }()
	if r.ID == 0 {
		return r.walk(ctx)
	}
	result, err := r.one(ctx, r.ID)
	return []Result{result}, err
}

func (r *Run) walk(ctx context.Context) (results []Result, err error) {
	items, err := control.Call(ctx, r.Link, control.List, wire.None{})
	items = slices.DeleteFunc(items, func(item control.Item) bool { return !waiting(item) || (r.Kind != "" && item.Kind != r.Kind) })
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
		result, err := r.one(ctx, item.ID)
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

// waiting reports whether an item has something left to go to GitHub. A PR that was merged in the forge still has.
func waiting(item control.Item) bool {
	promotion := item.Review.Promotion
	if item.State == gitea.Closed {
		return promotion != nil && promotion.Published && !promotion.Concluded
	}
	return promotion == nil || !promotion.Concluded || promotion.Content != item.Content()
}

func (r *Run) one(ctx context.Context, id int64) (Result, error) {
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
	dossier, err := control.Call(ctx, r.Link, control.Examine, id)
	if err != nil {
		return err
	}
	*result = Result{Number: dossier.ID, Kind: dossier.Kind, Title: dossier.Title}
	if r.Kind != "" && dossier.Kind != r.Kind {
		noun := "an issue"
		if dossier.Kind == guestapi.PullRequest {
			noun = "a PR"
		}
		return problem.New(fmt.Sprintf("#%d is %s", id, noun), fmt.Sprintf("Use `forge promote %d`.", id))
	}
	if done, err := r.finishEarlier(ctx, &dossier, result); done || err != nil {
		return err
	}
	if dossier.State == gitea.Closed {
		return problem.New(fmt.Sprintf("#%d is closed", id), fmt.Sprintf("To promote it, reopen it in its page: `forge open %d`.", id))
	}
	work, err := proposal.Load(ctx, r.Link, r.scratch, dossier)
	if err != nil {
		return err
	}
	admitted, err := r.admit(ctx, work)
	if err != nil {
		return err
	}
	p, err := r.plan(ctx, work, admitted.basis)
	if err != nil {
		return err
	}
	p.fill(result)
	if err := r.show(p.describe(r.Console.Style())); err != nil {
		return err
	}
	if r.DryRun {
		result.Status = Planned
		r.Console.Notice("dry run: nothing was written" + r.wouldNeed(p))
		return nil
	}
	if err := r.consent(ctx, p, admitted.ask); err != nil {
		return err
	}
	return r.publish(ctx, p, result)
}

// show prints a sheet, which is inert already and may hold colour.
func (r *Run) show(sheet string) error {
	r.Console.Done()
	_, err := fmt.Fprintln(r.Console.Out, sheet)
	return err
}

func (r *Run) connect(ctx context.Context) (err error) {
	if r.client != nil {
		return nil
	}
	if r.dest, err = github.Resolve(ctx, r.Repo.Git, r.GitHub); err != nil {
		return err
	}
	r.Console.Progress("asking " + r.dest.Base.Host)
	r.client, err = github.Connect(ctx, r.dest.Base.Host, github.Options{OnWait: func(wait time.Duration) {
		r.Console.Notice(fmt.Sprintf("waiting %s for GitHub's rate limit", wait.Round(time.Second)))
	}})
	return err
}

package proposal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// baseline is an item as the user last decided on it.
type baseline struct {
	model.Content
	// name completes "since", as in "the approval".
	name string
	// commits are those that were the PR's own then. A promotion does not record them.
	commits []string
	voided  bool
}

// lastDecision returns nil if there has been none. Only an item with no verdict can be promoted without an approval.
func lastDecision(review model.Review) *baseline {
	verdict, promotion := review.Verdict, review.Promotion
	switch {
	case verdict != nil && verdict.Decision == model.Approve:
		return &baseline{verdict.On, "the approval", verdict.Commits, !verdict.VoidedAt.IsZero()}
	case verdict != nil:
		return &baseline{Content: verdict.On, name: "the request for changes", commits: verdict.Commits}
	case promotion != nil && promotion.Published:
		return &baseline{Content: promotion.Content, name: "the promotion"}
	}
	return nil
}

// interdiff is what a PR changes now that it did not change at a baseline.
type interdiff struct {
	// from is the earlier work, on the commit where the PR now leaves its base. So the base's own changes cancel out.
	from  string
	moved bool
	// conflicts are the paths where that could not be done. from has git's markers there.
	conflicts []string
	files     []inspect.FileStat
	added     []inspect.Commit
}

func (p *Proposal) compare(ctx context.Context, was baseline) (diff interdiff, err error) {
	if p.scratch.Receive(ctx, p.source, was.Head, p.BaseID, p.HeadID) != nil {
		return diff, fmt.Errorf("the forge no longer has commit %.10s", was.Head)
	}
	fork, err := p.forkOf(ctx, was)
	if err != nil {
		return diff, err
	}
	diff.from, diff.moved = was.Head, fork != p.From
	if diff.moved {
		if diff.from, diff.conflicts, err = p.scratch.MergeTrees(ctx, fork, p.From, was.Head); err != nil {
			return diff, err
		}
	}
	if diff.added, err = inspect.Commits(ctx, p.scratch.Git, p.HeadID, []string{was.Head, p.BaseID}); err != nil {
		return diff, err
	}
	diff.files, err = inspect.Stat(ctx, p.scratch.Git, diff.from, p.HeadID)
	return diff, err
}

// forkOf returns the commit where the diff began at a baseline. A merge base would be too early once the base is
// rewritten or another, and commits that nobody was shown would then pass for decided.
func (p *Proposal) forkOf(ctx context.Context, was baseline) (string, error) {
	if was.commits == nil && was.Base != p.Base {
		return "", errors.New("the base is another")
	}
	own, err := inspect.Commits(ctx, p.scratch.Git, was.Head, []string{p.BaseID})
	if err != nil {
		return "", err
	}
	recorded := map[string]bool{}
	for _, id := range was.commits {
		recorded[id] = true
	}
	edges := map[string]bool{was.Head: true}
	for _, commit := range slices.Backward(own) {
		if edges[commit.ID] && (recorded[commit.ID] || was.commits == nil) {
			delete(edges, commit.ID)
			for _, parent := range commit.Parents {
				edges[parent] = true
			}
		}
	}
	if len(edges) == 0 {
		return "", errors.New("the earlier commits share no history with the base")
	}
	newest, err := p.scratch.Git.Output(ctx, slices.AppendSeq([]string{"merge-base", "--independent"}, maps.Keys(edges))...)
	if err == nil && len(git.Lines(newest)) != 1 {
		err = errors.New("the earlier commits join the base in several places")
	}
	return newest, err
}

// Since is what has changed since the user last decided on an item.
type Since struct {
	// Name completes "since", as in "the approval". Head is the commit that was decided on.
	Name, Head string
	Changed    bool
	Texts      []TextChange
	// Notes and Alarms are whole statements.
	Notes, Alarms []string
	Files         []inspect.FileStat
	Commits       []inspect.Commit
	// Linear says that Commits were only put on top of Head, so that their range is the whole change.
	Linear bool

	// diff is nil if none can follow.
	diff *interdiff
}

// TextChange is one of the title, the base and the description.
type TextChange struct{ Name, Was, Now string }

// Since returns nil if there has been no decision.
func (p *Proposal) Since(ctx context.Context) *Since {
	was, now := lastDecision(p.Review), p.Content()
	if was == nil {
		return nil
	}
	since := &Since{Name: was.name, Head: was.Head, Changed: was.Content != now}
	if !since.Changed {
		since.Notes = []string{"nothing"}
		if was.voided {
			since.Notes = []string{"it was changed, and then changed back"}
		}
		return since
	}
	for _, text := range []TextChange{{"title", was.Title, now.Title}, {"base", was.Base, now.Base}, {"description", was.Body, now.Body}} {
		if text.Was != text.Now {
			since.Texts = append(since.Texts, text)
		}
	}
	if was.Head == now.Head && was.Base == now.Base {
		return since
	}
	if was.Head != now.Head {
		since.Notes = append(since.Notes, fmt.Sprintf("the head was commit %.10s, and is now %.10s", was.Head, now.Head))
	}
	diff, err := p.compare(ctx, *was)
	if err != nil {
		since.Alarms = []string{
			"the files cannot be compared: " + problem.From(err).Cause, "so the review shows everything, and any of it may be new",
		}
		return since
	}
	since.diff, since.Files, since.Commits = &diff, diff.files, diff.added
	since.Linear = !diff.moved && len(diff.added) > 0 && p.scratch.Descends(ctx, now.Head, was.Head)
	p.explain(since, diff)
	return since
}

func (p *Proposal) explain(since *Since, diff interdiff) {
	if diff.moved {
		since.Notes = append(since.Notes, "the PR now stands on another commit of its base, whose own changes are left out")
	}
	for _, path := range diff.conflicts {
		isPath := func(file inspect.FileStat) bool { return file.Path == path || file.OldPath == path }
		outcome := ", and the PR has dropped its own change to it"
		// A binary or a deleted file gets no markers, so taking one side of it whole leaves nothing in the diff.
		if slices.ContainsFunc(diff.files, isPath) {
			outcome = ". The diff goes from the conflict to how it was resolved"
		} else if slices.ContainsFunc(p.Files, isPath) {
			outcome = ", and the PR overrides the base's change. See it in the whole diff"
		}
		since.Alarms = append(since.Alarms, path+" conflicted with the base"+outcome)
	}
	if len(diff.files)+len(diff.conflicts) == 0 {
		since.Notes = append(since.Notes, "what the PR does to the files is the same")
	}
}

// describeSince adds what has changed since the last decision, but for the diff. It returns nil if no diff can follow.
func (p *Proposal) describeSince(ctx context.Context, s *Sheet) *interdiff {
	since := p.Since(ctx)
	if since == nil {
		return nil
	}
	s.Heading("Changed since " + since.Name)
	for _, text := range since.Texts {
		s.Line("the " + text.Name + " was")
		s.Quote(text.Was)
		s.Line("and is now")
		s.Quote(text.Now)
	}
	for _, note := range since.Notes {
		s.Line(note)
	}
	for _, alarm := range since.Alarms {
		s.alarm(alarm)
	}
	return since.diff
}

// SinceApproval adds what has changed since the item's approval, if that has been voided, with files in place of a diff.
func (p *Proposal) SinceApproval(ctx context.Context, s *Sheet) {
	if p.Standing != (api.Standing{State: api.Voided, From: p.ID}) {
		return
	}
	diff := p.describeSince(ctx, s)
	if diff == nil {
		return
	}
	for _, commit := range diff.added {
		s.Commit(commit, "[new] ")
	}
	s.Files("Since the approval", diff.files)
}

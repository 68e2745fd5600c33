package proposal

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git/inspect"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
	"forge/pkg/text/ui"
)

// authorship is what in a PR is not the agent's own work. The commits do not show that, because all have one author.
type authorship struct {
	// notes has the mark of each commit that was made outside the forge.
	notes map[string]string
	// missing are those that the PR no longer has as they were.
	missing []model.Added
	// uncommitted has a line for each changed file that the user had changed too, and not committed.
	uncommitted []string
}

// readAuthorship needs the PR's commits and files.
func (p *Proposal) readAuthorship(ctx context.Context) error {
	p.authorship.notes = map[string]string{}
	for _, added := range p.Review.Added {
		if err := p.findAdded(ctx, added); err != nil {
			return err
		}
	}
	if len(p.Uncommitted) == 0 {
		return nil
	}
	diffs, err := worktree.Diffs(ctx, p.scratch.Git, "", "diff-tree", "-r", p.From, p.HeadID, "--")
	for _, diff := range diffs {
		if blob, had := p.Uncommitted[diff.To.Path]; had && blob == diff.To.ID {
			p.authorship.uncommitted = append(p.authorship.uncommitted, "as you had it     "+diff.To.Path)
		} else if had {
			p.authorship.uncommitted = append(p.authorship.uncommitted, "changed further   "+diff.To.Path)
		}
	}
	return err
}

func (p *Proposal) findAdded(ctx context.Context, added model.Added) error {
	from := "from your sync"
	if added.FromGitHub {
		from = "from GitHub"
	}
	note := func(commit, text string) {
		if !added.Reused {
			p.authorship.notes[commit] = "[" + text + "] "
		}
	}
	if p.scratch.Descends(ctx, p.HeadID, added.ID) {
		note(added.ID, from)
		return nil
	}
	if added.Patch == "" {
		return nil // A rebase drops a merge.
	}
	for _, commit := range p.Commits {
		if !strings.HasPrefix(commit.Subject, added.Subject) {
			continue
		}
		patch, err := inspect.PatchID(ctx, p.scratch.Git, commit)
		if err != nil {
			return err
		}
		if patch == added.Patch {
			note(commit.ID, from+", rebased")
			return nil
		}
	}
	p.authorship.missing = append(p.authorship.missing, added)
	return nil
}

// UsersWork returns a line for each file of the user's uncommitted work that the agent has committed.
func (p *Proposal) UsersWork() []string { return p.authorship.uncommitted }

// Mark returns the note that goes before the subject of a commit which was made outside the forge, and otherwise "".
func (p *Proposal) Mark(commit string) string { return p.authorship.notes[commit] }

// describeAuthorship adds the user's uncommitted work that the PR holds, and the commits from outside that it has lost.
func (p *Proposal) describeAuthorship(s *Sheet) {
	if files := p.authorship.uncommitted; len(files) > 0 {
		s.Heading("Your uncommitted work, which the agent has committed: " + ui.Count(len(files), "file"))
		for _, line := range files {
			s.Line(line)
		}
	}
	if len(p.authorship.missing) > 0 {
		s.Heading("Commits that were added to this PR, and that the agent has since changed or dropped")
	}
	for _, added := range p.authorship.missing {
		s.alarm(fmt.Sprintf("%.10s %s", added.ID, added.Subject))
	}
}

// addedAmong returns those of commits that were made outside the forge. On the way to GitHub their parents and ids can change,
// so they are known by their files and messages.
func (p *Proposal) addedAmong(ctx context.Context, commits []inspect.Commit) (ids []string, err error) {
	content := func(commit inspect.Commit) (string, error) {
		tree, err := p.scratch.Git.Output(ctx, "rev-parse", commit.ID+"^{tree}")
		return tree + commit.Message, err
	}
	messages, added := map[string]bool{}, map[string]bool{}
	for _, commit := range p.Commits {
		if slices.ContainsFunc(p.Review.Added, func(other model.Added) bool { return other.ID == commit.ID }) {
			key, err := content(commit)
			if err != nil {
				return nil, err
			}
			messages[commit.Message], added[key] = true, true
		}
	}
	for _, commit := range commits {
		if !messages[commit.Message] {
			continue
		}
		key, err := content(commit)
		if err != nil {
			return nil, err
		}
		if added[key] {
			ids = append(ids, commit.ID)
		}
	}
	return ids, nil
}

// Package proposal shows an agent's work to the person who decides on it. It reads the commits themselves,
// by id, and trusts no summary of them.
package proposal

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"forge/pkg/internal/git/inspect"
	"forge/pkg/internal/protocol/control"
	"forge/pkg/internal/protocol/guestapi"
	"forge/pkg/internal/text/ui"
	"forge/pkg/internal/workstation/outtext"
	"forge/pkg/internal/workstation/workspace"
)

// Proposal is a PR or an issue, with what its commits hold.
type Proposal struct {
	control.Dossier
	Commits  []inspect.Commit
	Files    []inspect.FileStat
	Warnings []inspect.Warning

	scratch *workspace.Scratch
	source  workspace.PackSource
	// from is where the diff starts.
	from string
}

// Examine loads the item with an ID, and scans all of it.
func Examine(ctx context.Context, link control.Link, scratch *workspace.Scratch, id int64) (*Proposal, error) {
	link.Reporter.Progress("reading the forge")
	dossier, err := control.Call(ctx, link, control.Examine, id)
	if err != nil {
		return nil, err
	}
	p, err := Load(ctx, link, scratch, dossier)
	if err != nil {
		return nil, err
	}
	link.Reporter.Progress("scanning")
	return p, p.Scan(ctx, p.Commits)
}

// Load fetches an item's commits into scratch, and lists what they change.
func Load(ctx context.Context, link control.Link, scratch *workspace.Scratch, dossier control.Dossier) (*Proposal, error) {
	p := &Proposal{Dossier: dossier, scratch: scratch, source: link.PackFrom(dossier.Slug)}
	if !p.IsPull() {
		return p, nil
	}
	link.Reporter.Progress("reading the commits")
	err := scratch.Receive(ctx, p.source, p.BaseID)
	if err == nil {
		err = scratch.Receive(ctx, p.source, p.HeadID, p.BaseID)
	}
	if err == nil {
		p.from, err = scratch.MergeBase(ctx, p.BaseID, p.HeadID)
	}
	if err != nil {
		return nil, err
	}
	p.from = cmp.Or(p.from, p.BaseID)
	if p.Commits, err = inspect.Commits(ctx, scratch.Git, p.HeadID, []string{p.BaseID}); err != nil {
		return nil, err
	}
	p.Files, err = inspect.Stat(ctx, scratch.Git, p.from, p.HeadID)
	return p, err
}

// IsPull tells a PR from an issue.
func (p *Proposal) IsPull() bool { return p.Kind == guestapi.PullRequest }

// BranchName is what a PR's branch is called outside the forge, unless that name is taken.
func (p *Proposal) BranchName() string {
	return fmt.Sprintf("forge/%d-%s", p.ID, outtext.Slug(p.Title))
}

// Scan sets Warnings, from the item's text and from commits.
func (p *Proposal) Scan(ctx context.Context, commits []inspect.Commit) error {
	inTitle, err := inspect.ScanText("the title", p.Title)
	if err != nil {
		return err
	}
	inBody, err := inspect.ScanText("the description", p.Body)
	if err != nil {
		return err
	}
	inCommits, err := inspect.Scan(ctx, p.scratch.Git, commits)
	p.Warnings = slices.Concat(inTitle, inBody, inCommits)
	for _, commit := range commits {
		for _, phrase := range outtext.ClosingReferences(commit.Message) {
			p.Warnings = append(p.Warnings, inspect.Warning{
				Kind: "closing", Commit: commit.ID, Detail: ui.Line(fmt.Sprintf("%q will close that issue on GitHub when this is merged", phrase)),
			})
		}
	}
	return err
}

// Package proposal shows an agent's work to the person who decides on it. It reads the commits themselves,
// by id, and trusts no summary of them.
package proposal

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/text/issueref"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/lfsobjects"
	"forge/pkg/workstation/outtext"
	"forge/pkg/workstation/provenance"
	"forge/pkg/workstation/workspace"
)

// Proposal is a PR or an issue, with what its commits hold.
type Proposal struct {
	api.ItemDetails
	Commits  []inspect.Commit
	Files    []inspect.FileStat
	Warnings []inspect.Warning
	// From is where the diff starts.
	From string
	// Findings are those of Tracker in the commits that were scanned.
	Findings provenance.Findings
	Tracker  provenance.Tracker
	// LFS is the content of their git-lfs pointers.
	LFS lfsobjects.Objects

	authorship authorship
	scratch    *workspace.Scratch
	source     workspace.PackSource
	lfsSource  lfsobjects.Forge
}

// Examine loads the item with an ID, and scans all of it.
func Examine(ctx context.Context, link control.Link, scratch *workspace.Scratch, id int64) (*Proposal, error) {
	link.Reporter.Progress("reading the forge")
	details, err := control.Call(ctx, link, api.Examine, id)
	if err != nil {
		return nil, err
	}
	p, err := Load(ctx, link, scratch, details)
	if err != nil {
		return nil, err
	}
	link.Reporter.Progress("scanning")
	return p, p.Scan(ctx, p.Commits)
}

// Load fetches an item's commits into scratch, and lists what they change.
func Load(ctx context.Context, link control.Link, scratch *workspace.Scratch, details api.ItemDetails) (*Proposal, error) {
	p := &Proposal{ItemDetails: details, scratch: scratch, source: link.PackFrom(details.Slug)}
	p.lfsSource = lfsobjects.At(link, details.Slug)
	p.Tracker = provenance.Tracker{Scratch: scratch, State: link.Paths.State}
	if !p.IsPull() {
		return p, nil
	}
	link.Reporter.Progress("reading the commits")
	err := scratch.Receive(ctx, p.source, p.BaseID)
	if err == nil {
		err = scratch.Receive(ctx, p.source, p.HeadID, p.BaseID)
	}
	if err == nil {
		p.From, err = scratch.MergeBase(ctx, p.BaseID, p.HeadID)
	}
	if err != nil {
		return nil, err
	}
	p.From = cmp.Or(p.From, p.BaseID)
	if p.Commits, err = inspect.Commits(ctx, scratch.Git, p.HeadID, []string{p.BaseID}); err != nil {
		return nil, err
	}
	if p.Files, err = inspect.Stat(ctx, scratch.Git, p.From, p.HeadID); err != nil {
		return nil, err
	}
	return p, p.readAuthorship(ctx)
}

// IsPull tells a PR from an issue.
func (p *Proposal) IsPull() bool { return p.Kind == model.PullRequest }

// Missing returns the commits that were made outside the forge, and that the agent has since changed or dropped.
func (p *Proposal) Missing() []model.Added { return p.authorship.missing }

// BranchName is what a PR's branch is called outside the forge, unless that name is taken.
func (p *Proposal) BranchName() string {
	return fmt.Sprintf("forge/%d-%s", p.ID, outtext.Slug(p.Title))
}

// Scan sets Warnings and Findings, from the item's text and from commits.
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
	if err != nil || !p.IsPull() {
		return err
	}
	markers, err := inspect.Markers(ctx, p.scratch.Git, p.From, p.HeadID)
	if err != nil {
		return err
	}
	if err := p.trace(ctx, commits); err != nil {
		return err
	}
	if p.LFS, err = lfsobjects.Gather(ctx, p.Tracker, p.lfsSource, commits, inCommits); err != nil {
		return err
	}
	p.Warnings = slices.Concat(p.Warnings, p.LFS.Warnings, markers, p.closingWarnings(commits), p.filterWarnings())
	return nil
}

// trace sets Findings. An agent may have merged another branch of the user's, whose commits stay the user's.
func (p *Proposal) trace(ctx context.Context, commits []inspect.Commit) error {
	p.Findings = provenance.Findings{}
	if matters, err := p.Tracker.MayFind(ctx, commits); !matters || err != nil {
		return err
	}
	users := append([]string{p.BaseID}, p.UserTips...)
	for _, original := range p.StandIns {
		if original != "" {
			users = append(users, original)
		}
	}
	agents, err := inspect.Commits(ctx, p.scratch.Git, commits[len(commits)-1].ID, users)
	if err != nil {
		return err
	}
	proposed := map[string]bool{}
	for _, commit := range agents {
		proposed[commit.ID] = true
	}
	added, err := p.addedAmong(ctx, commits)
	if err != nil {
		return err
	}
	for _, id := range added {
		proposed[id] = false
	}
	p.Findings, err = p.Tracker.Find(ctx, commits, proposed, p.BaseID)
	return err
}

func (p *Proposal) closingWarnings(commits []inspect.Commit) []inspect.Warning {
	numbers, refused := p.Numbers(""), map[string][]string{}
	for _, commit := range p.Findings.Closing {
		refused[commit.ID] = numbers.Phrases(commit.Message)
	}
	var warnings []inspect.Warning
	for _, commit := range commits {
		for _, phrase := range issueref.Phrases(commit.Message) {
			detail := fmt.Sprintf("%q will close that issue on GitHub when this is merged", phrase)
			if slices.Contains(refused[commit.ID], phrase) {
				detail = fmt.Sprintf("%q has a number of the forge's, so promote refuses this commit", phrase)
			}
			warnings = append(warnings, inspect.Warning{Kind: inspect.Closing, Commit: commit.ID, Detail: ui.Line(detail)})
		}
	}
	return warnings
}

func (p *Proposal) filterWarnings() []inspect.Warning {
	var warnings []inspect.Warning
	warned := map[string]bool{}
	for _, file := range p.Findings.Unfiltered {
		if warned[file.Path] {
			continue
		}
		warned[file.Path] = true
		detail := "committed without your filter " + ui.Line(file.Driver) + ", so promote refuses it if that would change it"
		warnings = append(warnings, inspect.Warning{Kind: inspect.Filter, Commit: file.Commit, Path: file.Path, Detail: detail})
	}
	return warnings
}

package page

import (
	"context"
	"fmt"
	"slices"
	"time"

	"forge/pkg/git/inspect"
	"forge/pkg/gitea"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/workspace"
)

const (
	// scanTimeout keeps a huge PR from holding up its page.
	scanTimeout = 30 * time.Second
	// maxListed is how much of a list the panel has. It stands before the diff.
	maxListed = 10
)

// findings are what `forge review` reads from an item's commits.
type findings struct {
	// Failure says why there are none.
	Failure *problem.Error

	Warnings capped[warning]
	// Count has the number of each kind of warning.
	Count string
	Since *since
}

type warning struct {
	Badge         badge
	Place, Detail string
}

type since struct {
	*proposal.Since
	Files   capped[inspect.FileStat]
	Commits capped[inspect.Commit]
	Alarms  capped[string]
	// Diff is the path of the page that has only this change, if there is one.
	Diff string
}

func (p *Pages) findingsOf(ctx context.Context, item subject, scratch *workspace.Scratch) *findings {
	key := fmt.Sprint(item.Slug, item.Number, item.Content().Digest(), item.BaseID, item.Review.Verdict, item.Waiting())
	p.mu.Lock()
	last, lastKey := p.findings, p.lastKey
	p.mu.Unlock()
	if key == lastKey {
		return last
	}
	work, err := proposal.Load(ctx, item.link, scratch, item.ItemDetails)
	if err == nil {
		err = work.Scan(ctx, work.Commits)
	}
	if err != nil {
		return &findings{Failure: problem.From(err)}
	}
	warnings := warningsOf(work)
	found := &findings{Warnings: capAt(shown(warnings), maxListed), Count: proposal.CountWarnings(warnings), Since: sinceOf(ctx, work)}
	if ctx.Err() == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.findings, p.lastKey = found, key
	}
	return found
}

// warningsOf adds what `forge review` says of work that is not the agent's.
func warningsOf(work *proposal.Proposal) []inspect.Warning {
	var warnings []inspect.Warning
	for _, added := range work.Missing() {
		detail := fmt.Sprintf("%.10s was added to this PR, and the agent has changed or dropped it: %s", added.ID, added.Subject)
		warnings = append(warnings, inspect.Warning{Kind: "dropped", Detail: detail})
	}
	warnings = append(warnings, work.Warnings...)
	for _, line := range work.UsersWork() {
		warnings = append(warnings, inspect.Warning{Kind: "yours", Detail: "your uncommitted work, which the agent has committed, " + line})
	}
	return warnings
}

// shown puts the two kinds that need a yes of their own first, so that no number of others can push them out of sight.
func shown(warnings []inspect.Warning) []warning {
	var secrets, workflows, others []warning
	for _, found := range warnings {
		row := warning{badge{bad, string(found.Kind)}, proposal.PlaceOf(found), found.Detail}
		switch found.Kind {
		case inspect.Secret:
			secrets = append(secrets, row)
		case inspect.Workflow:
			workflows = append(workflows, row)
		default:
			row.Badge.Tone = warn
			others = append(others, row)
		}
	}
	return slices.Concat(secrets, workflows, others)
}

// sinceOf returns nil if the item is as it was decided on.
func sinceOf(ctx context.Context, work *proposal.Proposal) *since {
	found := work.Since(ctx)
	if found == nil || !found.Changed {
		return nil
	}
	view := &since{
		Since: found, Files: capAt(found.Files, maxListed), Commits: capAt(found.Commits, maxListed), Alarms: capAt(found.Alarms, maxListed),
	}
	if found.Linear {
		view.Diff = gitea.ItemPath(work.Slug, work.Item.Item) + "/files/" + found.Head + ".." + work.HeadID
	}
	return view
}

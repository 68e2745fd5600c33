package page

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/workspace"
)

// filesTab has all that a verdict is on, because the panel adds the description to its diff.
const filesTab = "files"

// panel is forge's own account of an item.
type panel struct {
	relay.Slot
	// Failure stands in place of all the rest.
	Failure *problem.Error

	State    state
	Findings *findings
	// Name is the item's, for the browser's dialog.
	Name, Description string
	// Page is the path of its first tab.
	Page string
	// Covered is the digest that a verdict from this tab is on. It is empty if the tab does not show the whole.
	Covered string
	// Stale says that the item changed while the page was made, and Partial that the tab has only a part of the diff.
	Stale, Partial bool
	// Revise is the label of the button that starts a job, or empty.
	Revise string
}

// subject is an item with the user's repository that it belongs to.
type subject struct {
	api.ItemDetails
	link  control.Link
	title repositoryTitle
	// sessions are all that are active.
	sessions []api.SessionState
}

func (p *Pages) find(ctx context.Context, overview *api.Overview, forgeSlug string, number int64) (subject, error) {
	summaries, err := p.summaries(ctx, forgeSlug)
	if err != nil {
		return subject{}, err
	}
	summary, known := summaries[number]
	if !known {
		return subject{}, problem.New(fmt.Sprintf("forge knows no PR or issue #%d here", number), "See `forge list`.")
	}
	item := subject{link: p.user.Link(), title: titleOf(overview, forgeSlug), sessions: overview.Sessions}
	item.link.Slug = summary.Slug
	item.ItemDetails, err = control.Call(ctx, item.link, api.Details, summary.ID)
	return item, err
}

func (p *Pages) findRequested(r *http.Request) (subject, error) {
	number, _ := strconv.ParseInt(r.PathValue("number"), 10, 64)
	return p.find(r.Context(), p.overview(r.Context()), r.PathValue("repo"), number)
}

// panel also records what the page shows. rendered is the digest of what Gitea has put on it, if that is the whole of a tab.
func (p *Pages) panel(ctx context.Context, overview *api.Overview, slot relay.Slot, rendered string) panel {
	item, err := p.find(ctx, overview, slot.Repo, slot.Number)
	if err != nil {
		return panel{Slot: slot, Failure: problem.From(err)}
	}
	view := panel{Slot: slot, Name: fmt.Sprintf("#%d of %s", item.ID, item.title.Name), Description: strings.TrimSpace(item.Body)}
	view.State, view.Findings = p.inspect(ctx, item, true)
	view.Page, view.Revise = gitea.ItemPath(item.Slug, item.Item.Item), reviseLabel(item.Item)
	view.Stale, view.Partial = rendered != "" && rendered != view.State.Digest, rendered == "" && slot.Tab == filesTab
	if rendered != view.State.Digest {
		return view
	}
	shown := api.ShowRequest{ID: item.ID, Content: afterTab(item.Review.Shown, item.Content(), slot.Tab)}
	if _, err := control.Call(ctx, item.link, api.Show, shown); err != nil {
		return panel{Slot: slot, Failure: problem.From(err)}
	}
	if slot.Tab == filesTab {
		view.Covered = rendered
	}
	return view
}

// afterTab is what has been seen once a tab is. The conversation lacks the diff.
func afterTab(before *model.Content, now model.Content, tab string) model.Content {
	switch {
	case tab == filesTab:
	case before != nil && before.Base == now.Base:
		now.Head = before.Head
	default:
		now.Head = "" // No diff against this base has been seen.
	}
	return now
}

// serveState gives an open tab the part of its panel that can change while the item stays the same. It counts as no look.
func (p *Pages) serveState(w http.ResponseWriter, r *http.Request) {
	item, err := p.findRequested(r)
	if err != nil {
		refuse(w, r, err)
		return
	}
	now, _ := p.inspect(r.Context(), item, false)
	reply(w, render("state", now))
}

// inspect reads the user's repository, for how far the item is behind it and, if asked, for the findings.
func (p *Pages) inspect(ctx context.Context, item subject, scan bool) (state, *findings) {
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	repo, err := p.user.Repository(ctx, item.link.Slug, item.title.Path)
	var scratch *workspace.Scratch
	if err == nil {
		scratch, err = repo.Scratch(ctx)
	}
	if err != nil {
		return stateOf(item, proposal.Drift{}), &findings{Failure: problem.From(err)}
	}
	defer func() { _ = scratch.Close() }()
	now := stateOf(item, proposal.MeasureDrift(ctx, item.link, scratch, item.Item)[item.ID])
	if !scan {
		return now, nil
	}
	return now, p.findingsOf(ctx, item, scratch)
}

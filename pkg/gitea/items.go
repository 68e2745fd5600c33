package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// What the forge can refuse about an item.
var (
	ErrNoItem    = errors.New("there is no such PR or issue")
	ErrDuplicate = errors.New("a PR for these branches is already open")
)

// ItemPath is the path of an item's page.
func ItemPath(slug string, i model.Item) string {
	if i.Kind == model.PullRequest {
		return fmt.Sprintf("%s/pulls/%d", PagePath(slug), i.Number)
	}
	return fmt.Sprintf("%s/issues/%d", PagePath(slug), i.Number)
}

func (a Actor) fromIssue(issue *sdk.Issue) model.Item {
	facts := model.Facts{
		Author: a.forge.role(issue.Poster), Milestone: orZero(issue.Milestone).Title,
		Created: issue.Created, Updated: issue.Updated, Closed: issue.Closed,
	}
	for _, label := range issue.Labels {
		facts.Labels = append(facts.Labels, model.Label{Name: label.Name, Description: label.Description, Color: label.Color})
	}
	for _, user := range issue.Assignees {
		facts.Assignees = append(facts.Assignees, a.forge.role(user))
	}
	return model.Item{
		Number: issue.Index, Kind: model.Issue, Title: issue.Title, Body: issue.Body, State: string(issue.State), Facts: facts,
	}
}

func (a Actor) fromPull(pull *sdk.PullRequest) model.Item {
	item := a.fromIssue(&sdk.Issue{
		Index: pull.Index, Title: pull.Title, Body: pull.Body, State: pull.State,
		Poster: pull.Poster, Labels: pull.Labels, Assignees: pull.Assignees, Milestone: pull.Milestone,
		Created: orZero(pull.Created), Updated: orZero(pull.Updated), Closed: pull.Closed,
	})
	item.Kind, item.MergeBase = model.PullRequest, pull.MergeBase
	facts := &item.Facts
	facts.Merged, facts.MergeCommit, facts.BaseID = pull.Merged, orZero(pull.MergedCommitID), orZero(pull.Base).Sha
	facts.Additions, facts.Deletions = orZero(pull.Additions), orZero(pull.Deletions)
	facts.ChangedFiles = orZero(pull.ChangedFiles)
	if pull.HasMerged {
		item.State = model.Merged
	}
	if pull.Head != nil && pull.Base != nil {
		item.Head, item.HeadID, item.Base = pull.Head.Name, pull.Head.Sha, pull.Base.Name
	}
	return item
}

// Item returns one PR or issue, or ErrNoItem.
func (a Actor) Item(ctx context.Context, number int64) (model.Item, error) {
	pull, res, err := a.api(ctx).GetPullRequest(Owner, a.slug, number)
	if err == nil {
		items := []model.Item{a.fromPull(pull)}
		err = a.pinClosedHeads(ctx, items)
		return items[0], err
	}
	if !hasStatus(res, http.StatusNotFound) {
		return model.Item{}, err
	}
	issue, res, err := a.api(ctx).GetIssue(Owner, a.slug, number)
	if hasStatus(res, http.StatusNotFound) {
		return model.Item{}, ErrNoItem
	}
	if err != nil {
		return model.Item{}, err
	}
	return a.fromIssue(issue), nil
}

// Items returns every PR and issue, newest first.
func (a Actor) Items(ctx context.Context) ([]model.Item, error) {
	pulls, err := a.pulls(ctx, sdk.StateAll)
	if err != nil {
		return nil, err
	}
	issues, err := everyPage(a.fromIssue, func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
		return a.api(ctx).ListRepoIssues(Owner, a.slug, sdk.ListIssueOption{ListOptions: page, State: sdk.StateAll, Type: sdk.IssueTypeIssue})
	})
	if err != nil {
		return nil, err
	}
	items := slices.Concat(pulls, issues)
	slices.SortFunc(items, func(a, b model.Item) int { return int(b.Number - a.Number) })
	// An item that is opened between two pages pushes another onto both.
	items = slices.CompactFunc(items, func(a, b model.Item) bool { return a.Number == b.Number })
	return items, a.pinClosedHeads(ctx, items)
}

func (a Actor) pulls(ctx context.Context, state sdk.StateType) ([]model.Item, error) {
	return everyPage(a.fromPull, func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		options := sdk.ListPullRequestsOptions{ListOptions: page, State: state, Sort: "oldest"}
		pulls, res, err := a.api(ctx).ListRepoPullRequests(Owner, a.slug, options)
		if hasStatus(res, http.StatusNotFound) {
			err = nil // A repository with no commit has only issues.
		}
		return pulls, res, err
	})
}

// pinClosedHeads gives a PR that is no longer open the head that it had then. The API reports its branch's, which may have moved on.
func (a Actor) pinClosedHeads(ctx context.Context, items []model.Item) error {
	ended := func(item model.Item) bool { return item.Kind == model.PullRequest && item.State != model.Open }
	if !slices.ContainsFunc(items, ended) {
		return nil
	}
	refs, err := a.Refs(ctx)
	for i, item := range items {
		if ended(item) {
			items[i].HeadID = refs.ID(PullRef(item.Number))
		}
	}
	return err
}

// Create opens a PR or an issue.
func (a Actor) Create(ctx context.Context, draft model.Draft) (model.Item, error) {
	if draft.Kind == model.Issue {
		issue, _, err := a.api(ctx).CreateIssue(Owner, a.slug, sdk.CreateIssueOption{Title: draft.Title, Body: draft.Body})
		if err != nil {
			return model.Item{}, err
		}
		return a.fromIssue(issue), nil
	}
	options := sdk.CreatePullRequestOption{Head: draft.Head, Base: draft.Base, Title: draft.Title, Body: draft.Body}
	pull, res, err := a.api(ctx).CreatePullRequest(Owner, a.slug, options)
	if hasStatus(res, http.StatusConflict) {
		return model.Item{}, ErrDuplicate
	}
	if err != nil {
		return model.Item{}, err
	}
	return a.fromPull(pull), nil
}

// OpenPull returns the number of the open PR between two branches, or 0.
func (a Actor) OpenPull(ctx context.Context, head, base string) (int64, error) {
	pulls, err := a.pulls(ctx, sdk.StateOpen)
	if i := slices.IndexFunc(pulls, func(pull model.Item) bool { return pull.Head == head && pull.Base == base }); i >= 0 {
		return pulls[i].Number, err
	}
	return 0, err
}

// Edit changes an item's title, body and base.
func (a Actor) Edit(ctx context.Context, item model.Item, edit guestapi.Edit) error {
	if err := a.forge.beforeEdit(ctx, a, item); err != nil {
		return err
	}
	if edit.Base != "" && edit.Base != item.Base {
		// The forge may refuse a base, and would have changed the text by then.
		_, res, err := a.api(ctx).EditPullRequest(Owner, a.slug, item.Number, sdk.EditPullRequestOption{Base: edit.Base})
		if hasStatus(res, http.StatusConflict) {
			return ErrDuplicate
		}
		if err != nil {
			return err
		}
	}
	_, _, err := a.api(ctx).EditIssue(Owner, a.slug, item.Number, sdk.EditIssueOption{Title: edit.Title, Body: edit.Body})
	return err
}

// Close closes an item.
func (a Actor) Close(ctx context.Context, number int64) error {
	_, _, err := a.api(ctx).EditIssue(Owner, a.slug, number, sdk.EditIssueOption{State: new(sdk.StateClosed)})
	return err
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// LastNumber returns the highest number that a PR or an issue has, or 0.
func (a Actor) LastNumber(ctx context.Context) (int64, error) {
	// The list is by time, to the second, so the first need not be the highest.
	newest := sdk.ListIssueOption{ListOptions: sdk.ListOptions{PageSize: 10}, State: sdk.StateAll}
	issues, _, err := a.api(ctx).ListRepoIssues(Owner, a.slug, newest)
	var last int64
	for _, issue := range issues {
		last = max(last, issue.Index)
	}
	return last, err
}

// PullRef names the ref at which the forge keeps a PR's head.
func PullRef(number int64) string { return fmt.Sprintf("refs/pull/%d/head", number) }

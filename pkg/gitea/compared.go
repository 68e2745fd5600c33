package gitea

import (
	"context"
	"errors"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

const compareTimeout = 30 * time.Second

// Why a PR has no diff to trust.
var (
	ErrComparing = errors.New("the forge is still comparing this PR with its base")
	ErrUnrelated = errors.New("this PR shares no history with its base")
)

// Compared returns an item once its diff can be trusted. The forge finds a new merge base some time after a push has returned.
func (a Actor) Compared(ctx context.Context, item model.Item) (model.Item, error) {
	for deadline := time.Now().Add(compareTimeout); item.Kind == model.PullRequest && item.State == model.Open; {
		current, err := a.hasCurrentMergeBase(ctx, item)
		if current || err != nil {
			return item, err
		}
		if time.Now().After(deadline) {
			return item, ErrComparing
		}
		time.Sleep(200 * time.Millisecond)
		latest, err := a.Item(ctx, item.Number)
		if err != nil {
			return item, err
		}
		item = latest
	}
	return item, nil
}

// hasCurrentMergeBase looks at where a PR's commits join its base. A merge base is such a place, and no other comes after it.
func (a Actor) hasCurrentMergeBase(ctx context.Context, pull model.Item) (bool, error) {
	commits, err := a.Log(ctx, pull)
	if err != nil || len(commits) >= guestapi.MaxCommits {
		return true, err // A part of the list shows nothing.
	}
	joins := map[string]bool{pull.HeadID: true}
	for _, commit := range commits {
		for _, parent := range commit.Parents {
			joins[parent.ID] = true
		}
	}
	for _, commit := range commits {
		delete(joins, commit.ID)
	}
	if len(joins) == 0 {
		return false, ErrUnrelated
	}
	if !joins[pull.MergeBase] {
		return false, nil
	}
	delete(joins, pull.MergeBase)
	for join := range joins {
		beyond, err := getJSON[[]struct{}](ctx, a, commitsPath(pull.MergeBase, join, 1), maxDetailPage)
		if err != nil || len(beyond) == 0 {
			return false, err
		}
	}
	return true, nil
}

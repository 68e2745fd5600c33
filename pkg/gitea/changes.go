package gitea

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

// Diff returns a PR's changes. format is diff, or patch for one mail a commit.
func (a Actor) Diff(ctx context.Context, number int64, format string) (io.ReadCloser, error) {
	path := fmt.Sprintf("%s/pulls/%d.%s", apiPath(a.slug), number, format)
	return a.send(ctx, request{method: http.MethodGet, path: path, stream: true})
}

// Log returns the newest guestapi.MaxCommits of a PR's commits, oldest first.
func (a Actor) Log(ctx context.Context, pull model.Item) ([]guestapi.Commit, error) {
	base := gitwire.BranchPrefix + pull.Base
	if pull.State != model.Open {
		base = pull.MergeBase // The branch may hold the PR itself by now.
	}
	commits, err := listCommits[guestapi.Commit](ctx, a, pull.HeadID, base, guestapi.MaxCommits, maxDetailPage)
	slices.Reverse(commits)
	return commits, err
}

// Commits returns the ids of the newest 5,000 commits that head reaches and base does not, newest first.
func (a Actor) Commits(ctx context.Context, head, base string) (ids []string, err error) {
	commits, err := listCommits[struct{ SHA string }](ctx, a, head, base, 5000, math.MaxInt64)
	for _, commit := range commits {
		ids = append(ids, commit.SHA)
	}
	return ids, err
}

// listCommits reads whole pages of up to pageBytes, until it has enough commits.
// The SDK cannot turn off the diff and the signature check of each.
func listCommits[T any](ctx context.Context, a Actor, head, base string, enough int, pageBytes int64) (all []T, err error) {
	query := url.Values{"sha": {head}, "not": {base}, "stat": {"false"}, "verification": {"false"}, "files": {"false"}}
	for page := 1; len(all) < enough; page++ {
		path := fmt.Sprintf("/commits?%s&limit=%d&page=%d", query.Encode(), pageSize, page)
		found, err := getJSON[[]T](ctx, a, path, pageBytes)
		all = append(all, found...)
		if err != nil || len(found) < pageSize {
			return all, err
		}
	}
	return all, nil
}

type treeEntry struct{ Path, Mode, SHA string }

// SameFiles reports whether two commits hold the same files. The API does not give the id of a commit's tree, so this lists both.
func (a Actor) SameFiles(ctx context.Context, one, other string) (bool, error) {
	for page := 1; one != other; page++ {
		var listed [2][]treeEntry
		for i, commit := range []string{one, other} {
			tree, err := getJSON[struct{ Tree []treeEntry }](ctx, a, fmt.Sprintf("/git/trees/%s?page=%d", commit, page), maxDetailPage)
			if err != nil {
				return false, err
			}
			listed[i] = tree.Tree
		}
		if same := slices.Equal(listed[0], listed[1]); !same || len(listed[0]) == 0 {
			return same, nil
		}
	}
	return true, nil
}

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
	joins := outsideParents(commits)
	if !slices.ContainsFunc(commits, func(commit guestapi.Commit) bool { return commit.ID == pull.HeadID }) {
		joins[pull.HeadID] = true // The base has the head itself.
	}
	if len(joins) == 0 {
		return false, ErrUnrelated
	}
	if !joins[pull.MergeBase] {
		return false, nil
	}
	delete(joins, pull.MergeBase)
	for join := range joins {
		beyond, err := listCommits[struct{}](ctx, a, pull.MergeBase, join, 1, maxDetailPage)
		if err != nil || len(beyond) == 0 {
			return false, err
		}
	}
	return true, nil
}

// outsideParents returns the parents of commits that are not among them: where they join the rest of the history.
func outsideParents(commits []guestapi.Commit) map[string]bool {
	joins := map[string]bool{}
	for _, commit := range commits {
		for _, parent := range commit.Parents {
			joins[parent.ID] = true
		}
	}
	for _, commit := range commits {
		delete(joins, commit.ID)
	}
	return joins
}

// Contains reports whether commit has ancestor in its history. The forge need not have ancestor.
func (a Actor) Contains(ctx context.Context, commit, ancestor string) (bool, error) {
	beyond, err := listCommits[struct{}](ctx, a, ancestor, commit, 1, maxDetailPage)
	if isNotFound(err) {
		return false, nil
	}
	return err == nil && len(beyond) == 0, err
}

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
	var commits []guestapi.Commit
	for page := 1; len(commits) < guestapi.MaxCommits; page++ {
		found, err := getJSON[[]guestapi.Commit](ctx, a, commitsPath(pull.HeadID, base, page), maxDetailPage)
		if err != nil {
			return nil, err
		}
		if commits = append(commits, found...); len(found) < pageSize {
			break
		}
	}
	slices.Reverse(commits)
	return commits, nil
}

// maxCommitPages bounds the listing of a PR's commits at 5,000.
const maxCommitPages = 100

// Commits returns the ids that head reaches and base does not, newest first.
func (a Actor) Commits(ctx context.Context, head, base string) ([]string, error) {
	var ids []string
	for page := 1; page <= maxCommitPages; page++ {
		commits, err := getJSON[[]struct{ SHA string }](ctx, a, commitsPath(head, base, page), math.MaxInt64)
		for _, commit := range commits {
			ids = append(ids, commit.SHA)
		}
		if err != nil || len(commits) < pageSize {
			return ids, err
		}
	}
	return ids, nil
}

// commitsPath asks for a page of commits. The SDK cannot turn off the diff and the signature check of each.
func commitsPath(head, base string, page int) string {
	query := url.Values{"sha": {head}, "not": {base}, "stat": {"false"}, "verification": {"false"}, "files": {"false"}}
	return fmt.Sprintf("/commits?%s&limit=%d&page=%d", query.Encode(), pageSize, page)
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

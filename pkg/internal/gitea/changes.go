package gitea

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/docker/go-units"

	"forge/pkg/internal/gitwire"
	"forge/pkg/internal/guestapi"
)

// maxDetailPage bounds a page that is held whole. An agent chooses how long a commit's message is.
const maxDetailPage = 8 * units.MiB

// Diff returns a PR's changes. format is diff, or patch for one mail a commit.
func (a Actor) Diff(ctx context.Context, number int64, format string) (io.ReadCloser, error) {
	return a.getFromRepository(ctx, fmt.Sprintf("/pulls/%d.%s", number, format))
}

// Log returns the newest guestapi.MaxCommits of a PR's commits, oldest first.
func (a Actor) Log(ctx context.Context, pull Item) ([]guestapi.Commit, error) {
	base := gitwire.BranchPrefix + pull.Base
	if pull.State != Open {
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

// Checks returns the latest status of each name that a commit has.
func (a Actor) Checks(ctx context.Context, commit string) ([]guestapi.Check, error) {
	return everyPage(fromStatus, func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		// The SDK reads only the first page.
		path := fmt.Sprintf("/commits/%s/status?limit=%d&page=%d", commit, page.PageSize, page.Page)
		combined, err := getJSON[sdk.CombinedStatus](ctx, a, path, maxDetailPage)
		return combined.Statuses, nil, err
	})
}

func fromStatus(status *sdk.Status) guestapi.Check {
	return guestapi.Check{
		Name: status.Context, State: strings.ToUpper(string(status.State)), Description: status.Description, URL: status.TargetURL, Started: status.Created,
	}
}

func (a Actor) getFromRepository(ctx context.Context, path string) (io.ReadCloser, error) {
	return a.send(ctx, http.MethodGet, "/api/v1/repos/"+Owner+"/"+a.slug+path, "", nil)
}

func getJSON[T any](ctx context.Context, a Actor, path string, limit int64) (value T, err error) {
	reply, err := a.getFromRepository(ctx, path)
	if err != nil {
		return value, err
	}
	defer func() { _ = reply.Close() }()
	err = json.NewDecoder(http.MaxBytesReader(nil, reply, limit)).Decode(&value)
	return value, err
}

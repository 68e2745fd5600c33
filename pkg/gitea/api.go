package gitea

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/docker/go-units"
)

// maxDetailPage bounds a page that is held whole. An agent chooses how long a commit's message is.
const maxDetailPage = 8 * units.MiB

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

// pageSize is the most that the forge returns at once.
const pageSize = 50

func everyPage[From, To any](convert func(From) To, list func(sdk.ListOptions) ([]From, *sdk.Response, error)) ([]To, error) {
	var all []To
	for page := 1; ; page++ {
		found, _, err := list(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, err
		}
		for _, value := range found {
			all = append(all, convert(value))
		}
		if len(found) < pageSize {
			return all, nil
		}
	}
}

func (f *Forge) client(ctx context.Context, as credential) *sdk.Client {
	// With the version given, no option can fail and no request is made.
	client, _ := sdk.NewClient(f.base, sdk.SetToken(as.token), sdk.SetBasicAuth(as.name, as.password), sdk.SetContext(ctx),
		sdk.SetGiteaVersion(""), sdk.SetHTTPClient(&http.Client{Transport: f.transport, CheckRedirect: stayPut}))
	return client
}

// stayPut follows no redirect, which could lead to a repository that someone else now has.
func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func hasStatus(res *sdk.Response, status int) bool {
	return res != nil && res.Response != nil && res.StatusCode == status
}

package gitea

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/git/gitwire"
)

// Observer hears of all that this program does to a forge that may change a PR or an issue.
type Observer interface {
	// Writing comes before a request to a repository, and done follows its reply.
	Writing(slug string) (done func())
	// Replaced says that the forge's data is gone, or is about to be taken from the backup.
	Replaced()
}

// Observe is called before the forge's first use.
func (f *Forge) Observe(observer Observer) { f.observer = observer }

// observed tells the observer of writes. All of them pass here: the gateway's, the page's and the supervisor's own.
type observed struct{ forge *Forge }

func (o observed) RoundTrip(request *http.Request) (*http.Response, error) {
	f := o.forge
	if f.observer == nil || request.Method == http.MethodGet || request.Method == http.MethodHead {
		return f.RoundTrip(request)
	}
	path := strings.TrimPrefix(strings.TrimPrefix(request.URL.String(), f.base), "/api/v1/repos")
	rest, mayChange := strings.CutPrefix(strings.ToLower(path), PagePath(""))
	name, route, _ := strings.Cut(rest, "/")
	slug, isGit := strings.CutSuffix(name, ".git")
	if mayChange && isGit {
		mayChange = false
		if route == string(gitwire.ReceivePack) && request.Body != nil {
			request = request.Clone(request.Context())
			mayChange = movesBranch(request)
		}
	}
	if !mayChange {
		return f.RoundTrip(request)
	}
	return roundTripThen(f.backend, request, f.observer.Writing(slug))
}

// movesBranch reads the head of a push, and puts it back. Most pushes are checkpoints, which change no item.
func movesBranch(request *http.Request) bool {
	var head bytes.Buffer
	body := request.Body
	push, err := gitwire.ReadPush(io.TeeReader(body, &head))
	request.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&head, body), body}
	return err != nil || slices.ContainsFunc(push.Updates, func(update gitwire.Update) bool {
		return strings.HasPrefix(update.Ref, gitwire.BranchPrefix)
	})
}

// Touched says which items have changed since some time. A push to a PR's branch may show in it only later.
type Touched struct {
	Numbers []int64
	// Unknown is set if any item may have changed.
	Unknown bool
	// Next is the time to ask from so as to miss no later change. It is by the forge's own clock.
	Next time.Time
}

// Touched reads only the forge's database, so it is quick however many items there are. since is an earlier Next, or zero.
func (a Actor) Touched(ctx context.Context, since time.Time) (Touched, error) {
	options := sdk.ListIssueOption{ListOptions: sdk.ListOptions{Page: 1, PageSize: maxTouched}, State: sdk.StateAll, Since: since}
	if since.IsZero() {
		options.PageSize = 1
	}
	asked := time.Now()
	issues, res, err := a.api(ctx).ListRepoIssues(Owner, a.slug, options)
	if err != nil {
		return Touched{}, err
	}
	now, _ := http.ParseTime(res.Header.Get("Date"))
	touched := Touched{Unknown: since.IsZero() || now.Before(since) || len(issues) >= maxTouched}
	if !now.IsZero() {
		// A change is stamped before it is committed.
		touched.Next = now.Add(-time.Since(asked) - time.Second/2).Truncate(time.Second)
	}
	for _, issue := range issues {
		touched.Numbers = append(touched.Numbers, issue.Index)
	}
	return touched, nil
}

// maxTouched is where one list of all items begins to be quicker than asking for each.
const maxTouched = 20

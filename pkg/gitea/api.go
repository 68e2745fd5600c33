package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/docker/go-units"
)

// maxDetailPage bounds a page that is held whole. An agent chooses how long a commit's message is.
const maxDetailPage = 8 * units.MiB

// requestTimeout bounds every request but a stream. It leaves time for a bundled forge that has died to start again.
const requestTimeout = startTimeout + 2*time.Minute

var errTimeout = errors.New("the forge did not answer in time")

// Transport carries requests for URL to the forge, for as long as their contexts last.
func (f *Forge) Transport() http.RoundTripper { return observed{f} }

// timed gives each request, with its reply, requestTimeout.
type timed struct{ next http.RoundTripper }

func (t timed) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeoutCause(request.Context(), requestTimeout, errTimeout)
	return roundTripThen(t.next, request.WithContext(ctx), cancel)
}

// roundTripThen calls after once the request has failed, or its reply is closed.
func roundTripThen(transport http.RoundTripper, request *http.Request, after func()) (*http.Response, error) {
	res, err := transport.RoundTrip(request)
	if err != nil {
		after()
		return nil, err
	}
	res.Body = closeHook{res.Body, after}
	return res, nil
}

type closeHook struct {
	io.ReadCloser
	after func()
}

func (h closeHook) Close() error {
	defer h.after()
	return h.ReadCloser.Close()
}

// request is one that the SDK cannot make. It has no headers but its own.
type request struct {
	method, path string
	header       http.Header
	body         io.Reader
	// stream is set for a pack or a diff, which can be of any length, so that only its context ends it.
	stream bool
}

type statusError struct {
	code int
	text string
}

func (e *statusError) Error() string { return fmt.Sprintf("the forge answered %d: %s", e.code, e.text) }

// send returns the body of a successful reply.
func (a Actor) send(ctx context.Context, r request) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, a.forge.base+r.path, r.body)
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, r.header)
	if a.as.token != "" {
		req.Header.Set("Authorization", "token "+a.as.token)
	} else {
		req.SetBasicAuth(a.as.name, a.as.password)
	}
	transport := a.forge.Transport()
	if !r.stream {
		transport = timed{transport}
	}
	res, err := transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if res.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(io.LimitReader(res.Body, 500))
		return nil, errors.Join(&statusError{res.StatusCode, strings.TrimSpace(string(text))}, res.Body.Close())
	}
	return res.Body, nil
}

// sendJSON ignores the reply. Its status is that of a refusal, or else 0.
func (a Actor) sendJSON(ctx context.Context, method, path string, body []byte) (status int, err error) {
	header := http.Header{"Content-Type": {"application/json"}}
	reply, err := a.send(ctx, request{method: method, path: path, header: header, body: bytes.NewReader(body)})
	if err == nil {
		return 0, reply.Close()
	}
	refusal, _ := errors.AsType[*statusError](err)
	return orZero(refusal).code, err
}

func isNotFound(err error) bool {
	refusal, _ := errors.AsType[*statusError](err)
	return orZero(refusal).code == http.StatusNotFound
}

func apiPath(slug string) string { return "/api/v1/repos" + PagePath(slug) }

// fetch parses a reply, and reads the rest so that its connection can be used again.
func fetch[T any](ctx context.Context, a Actor, r request, parse func(io.Reader) (T, error)) (value T, err error) {
	reply, err := a.send(ctx, r)
	if err != nil {
		return value, err
	}
	defer func() { _ = reply.Close() }()
	if value, err = parse(reply); err == nil {
		_, _ = io.Copy(io.Discard, reply)
	}
	return value, err
}

func getJSON[T any](ctx context.Context, a Actor, path string, limit int64) (T, error) {
	get := request{method: http.MethodGet, path: apiPath(a.slug) + path}
	return fetch(ctx, a, get, func(reply io.Reader) (value T, err error) {
		err = json.NewDecoder(http.MaxBytesReader(nil, io.NopCloser(reply), limit)).Decode(&value)
		return value, err
	})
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
	client, _ := sdk.NewClient(f.base, sdk.SetToken(as.token), sdk.SetBasicAuth(as.name, as.password),
		sdk.SetContext(ctx), sdk.SetGiteaVersion(""),
		sdk.SetHTTPClient(&http.Client{Transport: timed{f.Transport()}, CheckRedirect: refuseRedirect}))
	return client
}

// refuseRedirect follows no redirect, which could lead to a repository that someone else now has.
func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func hasStatus(res *sdk.Response, status int) bool {
	return res != nil && res.Response != nil && res.StatusCode == status
}

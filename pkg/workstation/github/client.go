package github

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/cli/go-gh/v2/pkg/api"
	"github.com/cli/go-gh/v2/pkg/auth"
	"github.com/cli/go-gh/v2/pkg/config"

	"forge/pkg/api/ratelimit"
	"forge/pkg/text/problem"
)

// Options tunes a Client. The zero value is ready for use.
type Options struct {
	// OnWait is told of each wait for a rate limit, before it begins. It must not call the Client.
	OnWait func(time.Duration)
	// Timeout bounds each attempt at a request. Zero means one minute.
	Timeout time.Duration
	// KeepFacts has each repository read only once.
	KeepFacts bool
	// Now and Sleep replace the real clock.
	Now   func() time.Time
	Sleep func(context.Context, time.Duration) error
}

// Client calls one host's API with the user's gh login, one request at a time.
type Client struct {
	host  string
	login string
	rest  *api.RESTClient
	graph *api.GraphQLClient
	// anonymous has gh's way to the network, but not its token.
	anonymous *http.Client
	opts      Options

	mu           sync.Mutex
	facts        map[Repo]Facts
	nextWrite    time.Time
	limitedUntil time.Time
}

// Connect checks that gh is logged in to host, and that host accepts the login.
func Connect(ctx context.Context, host string, opts Options) (*Client, error) {
	if _, err := config.Read(nil); err != nil {
		return nil, problem.Wrap(err, "could not read gh's settings", "Correct or remove that file, then run `gh auth login`.")
	}
	token, _ := auth.TokenForHost(host)
	if token == "" {
		return nil, problem.New("gh is not logged in to "+host, loginRemedy(host))
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Sleep == nil {
		opts.Sleep = sleep
	}
	settings := api.ClientOptions{Host: host, AuthToken: token, Timeout: cmp.Or(opts.Timeout, time.Minute), CheckRedirect: stopAtLog}
	rest, restErr := api.NewRESTClient(settings)
	graph, graphErr := api.NewGraphQLClient(settings)
	// go-gh would fill in an empty host or token.
	anonymous, anonymousErr := api.NewHTTPClient(api.ClientOptions{Host: "none.invalid", AuthToken: "none", SkipDefaultHeaders: true})
	if err := cmp.Or(restErr, graphErr, anonymousErr); err != nil {
		return nil, problem.Wrap(err, "could not use gh's settings", "Correct them with `gh config set`.")
	}
	c := &Client{host: host, rest: rest, graph: graph, anonymous: anonymous, facts: map[Repo]Facts{}, opts: opts}
	user, err := call[userJSON](ctx, c, request{method: http.MethodGet, path: "user", subject: "your account"})
	if err != nil {
		return nil, err
	}
	c.login = user.Login
	return c, nil
}

// Login is the name of the account that the client acts as.
func (c *Client) Login() string { return c.login }

type userJSON struct {
	Login string `json:"login"`
}

type request struct {
	method, path string
	// subject names what is asked for, in errors.
	subject string
	body    *inputJSON
	// download takes a redirect for the answer.
	download bool
}

// attempts is how often a request that is safe to repeat is tried when the network or GitHub fails.
const attempts = 3

func call[T userJSON | Facts | Item | []commentJSON | permissionJSON](ctx context.Context, c *Client, req request) (out T, err error) {
	_, err = c.do(ctx, req, func(body io.Reader) error { return json.NewDecoder(body).Decode(&out) })
	return out, err
}

func (c *Client) do(ctx context.Context, req request, decode func(io.Reader) error) (http.Header, error) {
	return c.retry(ctx, req, func() (http.Header, error) { return c.send(ctx, req, decode) })
}

// retry calls send when it is req's turn, and again after a rate limit or a failure that may pass.
func (c *Client) retry(ctx context.Context, req request, send func() (http.Header, error)) (http.Header, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	budget, backoff, failures := maxWait, time.Minute, 0
	for {
		if err := c.awaitTurn(ctx, req.method, &budget); err != nil {
			return nil, err
		}
		header, err := send()
		if err == nil {
			// A reply can spend the last of the allowance.
			c.limitFor(ratelimit.GitHub(header, c.opts.Now()))
			return header, nil
		}
		if reply, ok := errors.AsType[*api.GraphQLError](err); ok {
			return nil, c.refusedQuery(reply, req.subject)
		}
		if reply, ok := errors.AsType[*api.HTTPError](err); ok && reply.StatusCode < http.StatusInternalServerError {
			if !rateLimited(reply) {
				return nil, c.refused(reply, req.subject)
			}
			// GitHub did not act on it, so even a creation can be sent again.
			c.limitFor(cmp.Or(ratelimit.GitHub(reply.Headers, c.opts.Now()), backoff))
			backoff = min(2*backoff, time.Hour)
			continue
		} else if ok {
			c.limitFor(ratelimit.GitHub(reply.Headers, c.opts.Now()))
		}
		if req.method == http.MethodPost && !neverSent(err) {
			return nil, problem.Classed(ErrUnknownOutcome, problem.Wrap(err, "could not tell whether the item was created in "+req.subject,
				"Run the same command again: it looks for the item before creating one."))
		}
		if failures++; failures == attempts || ctx.Err() != nil {
			return nil, problem.Wrap(err, fmt.Sprintf("got no answer from %s about %s", c.host, req.subject),
				"Check your connection, any proxy, and GitHub's status page, then try again.")
		}
		if err := c.opts.Sleep(ctx, time.Duration(failures)*time.Second); err != nil {
			return nil, err
		}
	}
}

func (c *Client) send(ctx context.Context, req request, decode func(io.Reader) error) (http.Header, error) {
	var body io.Reader
	if req.body != nil {
		encoded, err := json.Marshal(req.body)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(encoded)
		defer func() { c.nextWrite = c.opts.Now().Add(writeGap) }()
	}
	reply, err := c.rest.RequestWithContext(ctx, req.method, req.path, body)
	if redirect, ok := errors.AsType[*api.HTTPError](err); ok && req.download && redirect.Headers.Get("Location") != "" {
		return redirect.Headers, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	return reply.Header, decode(reply.Body)
}

func neverSent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && (failure.Op == "dial" || failure.Op == "proxyconnect")
}

// writeGap is the pause that GitHub asks for between writes.
const writeGap = time.Second

// maxWait bounds the waits for rate limits in one request, taken together.
const maxWait = 5 * time.Minute

// awaitTurn waits until a request may be sent. A wait for a rate limit is taken from budget.
func (c *Client) awaitTurn(ctx context.Context, method string, budget *time.Duration) error {
	if wait := c.limitedUntil.Sub(c.opts.Now()); wait > 0 {
		if wait > *budget {
			// Rounded up, so that the time given is never too early.
			retry := c.limitedUntil.Add(time.Second - 1).Format("15:04:05 MST")
			return problem.New(fmt.Sprintf("%s is limiting your requests for longer than forge waits (%s)", c.host, maxWait),
				fmt.Sprintf("Try again in %s, after %s.", wait.Round(time.Second), retry))
		}
		*budget -= wait
		if c.opts.OnWait != nil {
			c.opts.OnWait(wait.Round(time.Second))
		}
		if err := c.opts.Sleep(ctx, wait); err != nil {
			return err
		}
	}
	if wait := c.nextWrite.Sub(c.opts.Now()); wait > 0 && method != http.MethodGet {
		return c.opts.Sleep(ctx, wait)
	}
	return ctx.Err()
}

func (c *Client) limitFor(wait time.Duration) { c.limitedUntil = c.opts.Now().Add(wait) }

// rateLimited tells a limit from a lack of rights. Both can be 403, and a secondary limit may have no header.
func rateLimited(reply *api.HTTPError) bool {
	return reply.StatusCode == http.StatusTooManyRequests || reply.StatusCode == http.StatusForbidden &&
		(reply.Headers.Get("Retry-After") != "" || reply.Headers.Get("X-Ratelimit-Remaining") == "0" ||
			strings.Contains(strings.ToLower(reply.Message), "rate limit"))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

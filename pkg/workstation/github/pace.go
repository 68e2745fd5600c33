package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/cli/go-gh/v2/pkg/api"

	"forge/pkg/api/ratelimit"
	"forge/pkg/text/problem"
)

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

func (c *Client) statedWait(header http.Header) time.Duration {
	return ratelimit.GitHub(header, c.opts.Now())
}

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

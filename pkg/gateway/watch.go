package gateway

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"forge/pkg/gateway/dialect"
	"forge/pkg/gateway/refusal"
)

// Outcome is how a request to the model has ended.
type Outcome struct {
	// Calls are the tools that a whole reply asks for. Without any, it ends a turn.
	Calls []dialect.Call
	// Transient says that it failed in a way that agents try again, and RetryAfter how long the server told them to wait.
	Transient  bool
	RetryAfter time.Duration
}

// watch tells the session that a request has begun, and returns the function that tells it the outcome.
// unread is why the request is not forwarded, if it is not.
func (g *Gateway) watch(path string, outline dialect.Outline, unread error) func(Outcome) {
	if g.session.Asking == nil || path == countTokens || strings.Contains(path, "/embed") {
		return func(Outcome) {}
	}
	if refused, is := errors.AsType[*refusal.Refusal](unread); is && refused.Status == http.StatusRequestEntityTooLarge {
		// Only a conversation grows so large, mostly by a tool's result.
		outline = dialect.Outline{Purpose: dialect.Chore, Continues: true}
	} else if unread != nil && outline.Purpose == dialect.Plain {
		return func(Outcome) {}
	} else if strings.HasSuffix(path, "/compact") {
		outline.Purpose = dialect.Chore
	}
	return g.session.Asking(outline)
}

// outcomeOfStatus is that of a reply which the model's server has not accepted.
func outcomeOfStatus(reply *http.Response) Outcome {
	status := reply.StatusCode
	seconds, _ := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16)
	return Outcome{
		Transient:  status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout,
		RetryAfter: time.Duration(seconds) * time.Second, // #nosec G115 -- it has 16 bits
	}
}

// outcomeOfStream is that of a reply which it has. A client may hang up once it has the count, which comes last.
func outcomeOfStream(usage dialect.Usage, readToEnd, hungUp bool) Outcome {
	switch {
	case usage.Failed:
		return Outcome{Transient: true}
	case usage.Final || readToEnd:
		return Outcome{Calls: usage.Calls}
	}
	return Outcome{Transient: !hungUp}
}

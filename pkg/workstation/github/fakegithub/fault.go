package fakegithub

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Request is a request that the server saw.
type Request struct {
	Time   time.Time
	Method string
	Host   string
	// Path has no query, and no Enterprise prefix: /repos/o/r/pulls.
	Path  string
	Query string
	Body  string
	// HasLogin is set if it came with an Authorization header.
	HasLogin bool
	// TooEarly is set if it came while a rate limit held, and so was refused.
	TooEarly bool
}

// Fault is what goes wrong with one request. The zero value is nothing.
type Fault struct {
	// Before and After run on either side of the action. No reply is sent until both return.
	Before, After func()
	// Status, with Message if it is set, is answered in place of acting.
	Status  int
	Message string
	// Location goes with Status, for a redirect.
	Location string
	// Limit refuses this request, and every other until the limit ends.
	Limit Limit
	// Drop acts, then closes the connection without a reply.
	Drop bool
}

// Limit is a rate limit.
type Limit struct {
	For    time.Duration
	Signal Signal
	// Status is 403 if zero. GitHub also uses 429.
	Status int
}

// Signal is how a refusal tells when a rate limit ends.
type Signal int

// GitHub's three ways.
const (
	RetryAfter Signal = iota // the Retry-After header
	Reset                    // x-ratelimit-remaining: 0, with x-ratelimit-reset
	Unstated                 // only the message
)

// Inject has choose decide the fault of each later request. Nil ends the faults.
// Requests that arrive together call it concurrently.
func (s *Server) Inject(choose func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inject = choose
}

// Requests returns every request so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) record(r *http.Request, body []byte) (Request, Fault) {
	s.mu.Lock()
	now := s.now()
	request := Request{
		Time: now, Method: r.Method, Host: r.Host, Path: r.URL.Path, Query: r.URL.RawQuery,
		Body: string(body), HasLogin: r.Header.Get("Authorization") != "", TooEarly: now.Before(s.limitedUntil),
	}
	s.requests = append(s.requests, request)
	choose := s.inject
	s.mu.Unlock()
	if choose == nil {
		return request, Fault{}
	}
	return request, choose(request)
}

func (s *Server) refuseForRate(w http.ResponseWriter) {
	message := "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
	switch s.limit.Signal {
	case RetryAfter:
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(s.limitedUntil.Sub(s.now()).Seconds()))))
	case Reset:
		message = "API rate limit exceeded for user ID 1."
		w.Header().Set("X-Ratelimit-Remaining", "0")
		w.Header().Set("X-Ratelimit-Reset", strconv.FormatInt(s.limitedUntil.Add(time.Second-1).Unix(), 10))
	case Unstated:
	}
	fail(w, cmp.Or(s.limit.Status, http.StatusForbidden), message)
}

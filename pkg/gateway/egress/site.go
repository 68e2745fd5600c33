package egress

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/api/ratelimit"
	"forge/pkg/gateway/refusal"
	"forge/pkg/gateway/turns"
)

const (
	maxSites = 256
	// maxReads bounds how many pages are held in memory.
	maxReads  = 4
	maxRobots = 512 * units.KiB
	robotsAge = 24 * time.Hour
	// usualPause follows a 429 that names no time.
	usualPause = 30 * time.Second
)

// site is what a server has asked of its readers. It is read one page at a time.
type site struct {
	turn      turns.Limit
	robots    robots
	robotsAt  time.Time
	notBefore time.Time
}

type sites struct {
	mu    sync.Mutex
	known map[string]*site
	reads turns.Limit
}

// visit returns a site once it is the caller's turn there.
func (s *sites) visit(ctx context.Context, origin string) (_ *site, release func(), err error) {
	s.mu.Lock()
	if s.known[origin] == nil && len(s.known) < maxSites {
		s.known[origin] = &site{turn: turns.New(1)}
	}
	found := s.known[origin]
	s.mu.Unlock()
	if found == nil {
		return nil, nil, refusal.New("sites", fmt.Sprintf("this run has read from %d sites, which is the limit", maxSites), "The user can resume the session.")
	}
	if release, err = found.turn.Take(ctx); err == nil {
		release, err = s.reads.TakeAfter(ctx, release)
	}
	return found, release, err
}

// heed notes a server's request to be left alone.
func (s *site) heed(reply *http.Response) {
	if reply.StatusCode != http.StatusTooManyRequests && reply.StatusCode != http.StatusServiceUnavailable {
		return
	}
	if wait, stated := ratelimit.RetryAfter(reply.Header, time.Now()); stated {
		s.notBefore = time.Now().Add(wait)
	} else if reply.StatusCode == http.StatusTooManyRequests {
		s.notBefore = time.Now().Add(usualPause)
	}
}

// askSite refuses a page that the site does not want fetched, or not yet.
func (d *Door) askSite(ctx context.Context, w http.ResponseWriter, s *site, page *url.URL, by permit) error {
	var err error
	if time.Since(s.robotsAt) > robotsAge && time.Now().After(s.notBefore) {
		err = d.fetchRobots(ctx, s, page, by)
	}
	if wait := int(math.Ceil(time.Until(s.notBefore).Seconds())); wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(wait))
		return refusal.New("retry-after", page.Host+" has asked for a pause", fmt.Sprintf("Try again in %d s.", wait)).WithStatus(http.StatusTooManyRequests)
	}
	if err != nil {
		return err
	}
	if !s.robots.allow(page) {
		return refusal.New("robots", "the robots.txt of "+page.Host+" does not allow this page", "Do without it.")
	}
	return nil
}

func (d *Door) fetchRobots(ctx context.Context, s *site, page *url.URL, by permit) error {
	reply, err := d.follow(ctx, fetch{method: http.MethodGet, accept: "text/plain, */*;q=0.5"}, page.Scheme+"://"+page.Host+"/robots.txt", by)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	if s.heed(reply); reply.StatusCode == http.StatusTooManyRequests || reply.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("%s answered %d for its robots.txt", page.Host, reply.StatusCode)
	}
	rules, err := io.ReadAll(io.LimitReader(reply.Body, maxRobots))
	if err != nil {
		return err
	}
	if s.robots, s.robotsAt = nil, time.Now(); reply.StatusCode < http.StatusBadRequest {
		s.robots = parseRobots(string(rules))
	}
	return nil
}

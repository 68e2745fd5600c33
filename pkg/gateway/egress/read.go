package egress

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/api/ratelimit"
	"forge/pkg/gateway/refusal"
	"forge/pkg/gateway/turns"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

const (
	maxURL      = 1024
	maxPage     = 10 * units.MiB
	readTimeout = time.Minute
	acceptPages = "text/html, text/*;q=0.9, */*;q=0.5"
)

// read fetches a page. A redirect goes back to the client, whose next request is decided as this one was.
func (d *Door) read(w http.ResponseWriter, r *http.Request, target grant.Target, by permit, reason string) error {
	tunnel := grant.For(grant.Tunnel, target)
	if len(r.URL.String()) > maxURL {
		return d.refuseWithout(tunnel, "url", fmt.Sprintf("a URL to read has at most %d bytes", maxURL))
	}
	// A server would resolve these, and robots.txt would have been asked about another path.
	if parts := strings.Split(r.URL.Path, "/"); slices.Contains(parts, ".") || slices.Contains(parts, "..") {
		return refusal.New("malformed", "the URL's path has . or .. in it", "Write it plainly.")
	}
	if err := d.recordOnce(model.EventHost, grant.Grant{Kind: grant.Read, Target: target}.String(), "by "+reason); err != nil {
		return err
	}
	site, release, err := d.sites.visit(r.Context(), r.URL.Scheme+"://"+r.URL.Host)
	if err != nil {
		return err
	}
	defer release()
	if policy, _ := d.current(); !isAllowed(policy, grant.Read, target) {
		return refusal.New("denied", "the user has taken back the grant", "Do without it.")
	}
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	if err := d.askSite(ctx, w, site, r.URL, by); err != nil {
		return err
	}
	if err := d.recordOnce(model.EventPage, r.URL.String(), ""); err != nil {
		return err
	}
	reply, err := d.roundTrip(ctx, fetch{method: http.MethodGet, accept: acceptPages}, r.URL, by)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	site.notePause(reply)
	page, err := io.ReadAll(io.LimitReader(reply.Body, maxPage+1))
	if err != nil {
		return err
	}
	if len(page) > maxPage {
		return d.refuseWithout(tunnel, "size", fmt.Sprintf("a page to read has at most %d MiB", maxPage/units.MiB))
	}
	passHeaders(w, reply, "Location")
	w.WriteHeader(reply.StatusCode)
	// The site's turn is not held for ever by a client that does not read.
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(readTimeout))
	_, _ = w.Write(page) // #nosec G705 -- a proxy's reply, for the sandbox
	_ = control.SetWriteDeadline(time.Time{})
	return nil
}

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
		return nil, nil, refusal.New("sites", fmt.Sprintf("this run has read from %d sites, which is the limit",
			maxSites), startAgain)
	}
	if release, err = found.turn.Take(ctx); err == nil {
		release, err = s.reads.TakeAfter(ctx, release)
	}
	return found, release, err
}

// notePause remembers a reply that asks its client to wait.
func (s *site) notePause(reply *http.Response) {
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
		return refusal.New("retry-after", page.Host+" has asked for a pause",
			fmt.Sprintf("Try again in %d s.", wait)).WithStatus(http.StatusTooManyRequests)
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
	s.notePause(reply)
	if reply.StatusCode == http.StatusTooManyRequests || reply.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("%s answered %d for its robots.txt", page.Host, reply.StatusCode)
	}
	rules, err := io.ReadAll(io.LimitReader(reply.Body, maxRobots))
	if err != nil {
		return err
	}
	s.robots, s.robotsAt = nil, time.Now()
	if reply.StatusCode < http.StatusBadRequest {
		s.robots = parseRobots(string(rules))
	}
	return nil
}

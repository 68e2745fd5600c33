package egress

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/gateway/refusal"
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
	if slices.ContainsFunc(strings.Split(r.URL.Path, "/"), func(part string) bool { return part == "." || part == ".." }) {
		return refusal.New("malformed", "the URL's path has . or .. in it", "Write it plainly.")
	}
	if err := d.note(model.EventHost, grant.Grant{Kind: grant.Read, Target: target}.String(), "by "+reason); err != nil {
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
	if err := d.note(model.EventPage, r.URL.String(), ""); err != nil {
		return err
	}
	reply, err := d.once(ctx, fetch{method: http.MethodGet, accept: acceptPages}, r.URL, by)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	site.heed(reply)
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

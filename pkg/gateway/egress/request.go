package egress

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"forge/pkg/gateway/refusal"
	"forge/pkg/gateway/registry"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/text/pattern"
)

// answer decides one request, whose URL is absolute.
func (d *Door) answer(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(d.open, cancel)()
	r = r.WithContext(ctx)
	target, err := grant.TargetOf(r.URL)
	if err != nil {
		err = refusal.New("malformed", "that address is refused: "+err.Error(), "")
	} else {
		r.URL = target.URL(r.URL)
		err = d.decide(w, r, target)
	}
	if err != nil {
		writeRefusal(w, r, d.deny(r.Method+" "+r.URL.Redacted(), err))
	}
}

// decide answers through a package door, a tunnel or a read grant, in that order. With none, it asks the user.
func (d *Door) decide(w http.ResponseWriter, r *http.Request, target grant.Target) error {
	for {
		registries := d.registryMap()
		policy, changed := d.current()
		var routes []registry.Route
		if (r.Method == http.MethodGet || r.Method == http.MethodHead) && r.ContentLength == 0 && r.URL.RawQuery == "" {
			routes = registries.Routes(target, r.URL.Path)
		}
		if i := slices.IndexFunc(routes, func(route registry.Route) bool { return policy.Opens(route.Door) }); i >= 0 {
			return d.fetchPackage(w, r, routes[i])
		}
		if by, reason, allowed := permitFor(policy, grant.Tunnel, target); allowed {
			return d.forward(w, r, target, by, reason)
		}
		wanted := grant.For(grant.Tunnel, target)
		if isReading(r) {
			if by, reason, allowed := permitFor(policy, grant.Read, target); allowed {
				return d.read(w, r, target, by, reason)
			}
			if !isBeyondReading(r.URL) {
				wanted.Kind = grant.Read
			}
		}
		door, inRegistry := registries.DoorOver(target, r.URL.Path)
		if len(routes) > 0 {
			wanted = grant.Grant{Kind: routes[0].Door}
		} else if inRegistry && (wanted.Kind == grant.Tunnel || strings.Contains(r.URL.Path, "/-/")) {
			// Tools send these unasked. A question for each would train the user to grant what also allows publishing.
			return refusal.New("read-only", "the "+string(door)+" door only downloads packages, and publishes nothing",
				"Do without it.")
		}
		if err := d.await(r.Context(), wanted, r.Method+" "+r.URL.String(), changed); err != nil {
			return err
		}
	}
}

// isReading is false for the GET with which git begins, as POSTs follow that.
func isReading(r *http.Request) bool {
	return r.Method == http.MethodGet && r.ContentLength == 0 && r.Header.Get("Upgrade") == "" && !strings.HasPrefix(r.URL.RawQuery, "service=git-")
}

// githubDownload matches the paths of releases and archives, which GitHub's robots.txt forbids.
var githubDownload = pattern.Lazy(`^/[^/]+/[^/]+/(releases/(latest/)?download|archive|tarball|zipball)/`)

// isBeyondReading reports a URL that a read grant would refuse too, so that the user is not asked for one in vain.
func isBeyondReading(page *url.URL) bool {
	isDownload := page.Hostname() == "github.com" && githubDownload().MatchString(page.Path)
	return isDownload || len(page.String()) > maxURL
}

// forward passes a request on as it is, which a tunnel allows. It gets none of the user's credentials.
func (d *Door) forward(w http.ResponseWriter, r *http.Request, target grant.Target, by permit, reason string) error {
	if err := d.recordOnce(model.EventHost, target.String(), "a tunnel, by "+reason); err != nil {
		return err
	}
	transport, err := d.transport(by)
	if err != nil {
		return err
	}
	ctx, cancel := d.whileAllowed(r.Context(), target)
	defer cancel()
	proxy := httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { request.Out.Host, request.Out.URL.RawQuery = "", r.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, failure error) { err = failure },
	}
	proxy.ServeHTTP(w, r.WithContext(ctx))
	return err
}

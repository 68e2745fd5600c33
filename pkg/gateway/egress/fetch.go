package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"forge/pkg/gateway/refusal"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

const maxRedirects = 5

// fetch is a request of the door's own. Nothing in it is the sandbox's but a URL that has been checked.
type fetch struct {
	method, accept string
	gzip           bool
	// source is set for a registry that the user configured. It has the credentials, and the mirrors that may be at private addresses.
	source model.Registry
}

// roundTrip makes the request at one URL, and follows no redirect.
func (d *Door) roundTrip(ctx context.Context, f fetch, address *url.URL, by permit) (*http.Response, error) {
	transport, err := d.transport(by)
	if err != nil {
		return nil, err
	}
	header := http.Header{"User-Agent": {userAgent}, "Accept": {f.accept}}
	if f.gzip {
		header.Set("Accept-Encoding", "gzip")
	}
	if authorization := f.source.Authorization(address); authorization != "" {
		header.Set("Authorization", authorization)
	}
	return transport.RoundTrip((&http.Request{Method: f.method, URL: address, Header: header}).WithContext(ctx))
}

// follow makes the request, and follows redirects. The server chose those, so they need no grant, but each is checked
// as the first was. One that leaves the first host loses the user's login for good, and must be public.
func (d *Door) follow(ctx context.Context, f fetch, start string, by permit) (*http.Response, error) {
	address, err := url.Parse(start)
	var home grant.Target
	for hops := 0; err == nil; hops++ {
		var target grant.Target
		if target, err = grant.TargetOf(address); err != nil {
			break
		}
		home = cmp.Or(home, target)
		if target != home {
			if err := d.allowHop(target, home); err != nil {
				return nil, err
			}
			f.source = model.Registry{}
		}
		by.mirror, address = slices.Contains(f.source.Targets(), target), target.URL(address)
		reply, err := d.roundTrip(ctx, f, address, by)
		if err != nil || reply.StatusCode/100 != 3 {
			return reply, err
		}
		_ = reply.Body.Close()
		next, err := reply.Location()
		switch {
		case err != nil:
			return nil, errors.New(target.Host + " redirects, and does not say where")
		case hops == maxRedirects:
			return nil, fmt.Errorf("%s redirects more than %d times", target.Host, maxRedirects)
		case address.Scheme == "https" && next.Scheme != "https":
			return nil, refusal.New("redirect", target.Host+" redirects from https to an address that is not", "")
		}
		address = next
	}
	return nil, refusal.New("redirect", "the server names an address that is no http or https one in its usual form", "")
}

func (d *Door) allowHop(target, from grant.Target) error {
	if policy, _ := d.current(); policy.Denies(grant.For(grant.Read, target)) {
		return refusal.New("denied", from.Host+" redirects to "+target.Host+", which the user has said no to", "")
	}
	return d.recordOnce(model.EventHost, grant.Grant{Kind: grant.Read, Target: target}.String(), "by a redirect from "+from.Host)
}

// passHeaders copies what describes a reply. Cookies and challenges stay outside.
func passHeaders(w http.ResponseWriter, reply *http.Response, more ...string) {
	for _, name := range append(more, "Content-Type", "Content-Encoding", "Last-Modified", "Retry-After") {
		if value := reply.Header.Get(name); value != "" {
			w.Header().Set(name, value)
		}
	}
}

package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/gateway/refusal"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

const (
	established     = "HTTP/1.1 200 Connection established\r\n\r\n"
	tlsHandshake    = 0x16
	greetingTimeout = 30 * time.Second
)

// hideBodies are the doors whose tools show the text of a refusal only if it answers their CONNECT.
var hideBodies = []grant.Kind{grant.PyPI, grant.Maven, grant.RubyGems}

// Handler answers what is asked of a proxy. The rest goes to own, as does all from a client that ignores NO_PROXY.
func (d *Door) Handler(own http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host == "" && r.Host == guestapi.ProxyAddress && !d.leadToGoProxy(r) {
			http.Error(w, "forge: the image has no Go. The user can start with --toolchain go.", http.StatusForbidden)
			return
		}
		isOwn := r.URL.Host == "" || r.URL.Host == guestapi.DoorAddress
		if r.Method != http.MethodConnect && isOwn {
			own.ServeHTTP(w, r)
			return
		}
		if !isOwn {
			release, err := d.waitForSlot(r.Context())
			if err != nil {
				writeRefusal(w, r, d.deny(r.Method+" "+r.URL.Host, err))
				return
			}
			defer release()
		}
		if r.Method != http.MethodConnect {
			// An idle connection would hold one of the guest's places, and only a CONNECT is counted while it is idle.
			w.Header().Set("Connection", "close")
			d.answer(w, r)
			return
		}
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer cut(conn)
		inside := &bufferedConn{Conn: conn, reader: buffered.Reader}
		if isOwn {
			_, _ = io.WriteString(inside, established)
			serveConn(inside, own)
			return
		}
		defer context.AfterFunc(d.open, func() { cut(conn) })()
		if err := d.connect(inside, r.URL.Host); err != nil {
			_, _ = io.WriteString(inside, statusLine(d.deny("CONNECT "+r.URL.Host, err)))
		}
	})
}

// leadToGoProxy makes a request to the door itself one to the image's Go proxy. Go has no setting for an HTTP proxy.
func (d *Door) leadToGoProxy(r *http.Request) bool {
	base, known := d.registryMap().Default(grant.Go)
	if known {
		r.URL = &url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path + strings.TrimPrefix(r.URL.Path, "/")}
	}
	return known
}

func (d *Door) waitForSlot(ctx context.Context) (release func(), _ error) {
	leaveQueue, isQueued := d.queue.Try()
	if !isQueued {
		return nil, tooMany(maxConnections)
	}
	return d.connections.TakeAfter(ctx, leaveQueue)
}

// connect returns an error only while the client still waits for its answer.
func (d *Door) connect(inside *bufferedConn, address string) error {
	target, err := grant.ParseTarget(address)
	if err != nil {
		return refusal.New("malformed", "that address is refused: "+err.Error(), "")
	}
	for {
		doors := d.registryMap().DoorsAt(target)
		policy, changed := d.current()
		by, reason, tunnels := permitFor(policy, grant.Tunnel, target)
		_, reads := policy.Covering(grant.Read, target)
		wanted := grant.For(grant.Tunnel, target)
		switch {
		case slices.ContainsFunc(doors, policy.Opens):
			return d.intercept(inside, target)
		case tunnels:
			return d.tunnel(inside, target, by, reason)
		case len(doors) == 1 && slices.Contains(hideBodies, doors[0]) && !reads:
			wanted = grant.Grant{Kind: doors[0]}
		case reads || len(doors) > 0 || target.IsWeb():
			// Only the request itself tells the least grant that would do.
			return d.intercept(inside, target)
		}
		if err := d.awaitHijacked(inside, wanted, "CONNECT "+target.String(), changed); err != nil {
			return err
		}
	}
}

// awaitHijacked is await for a connection that no HTTP server watches. It ends if the client hangs up.
func (d *Door) awaitHijacked(inside *bufferedConn, wanted grant.Grant, what string, changed <-chan struct{}) error {
	ctx, gone := context.WithCancel(context.Background())
	defer gone()
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		if _, err := inside.reader.Peek(1); err != nil {
			gone()
		}
	}()
	err := d.await(ctx, wanted, what, changed)
	_ = inside.SetReadDeadline(time.Now())
	<-watched
	_ = inside.SetReadDeadline(time.Time{})
	return err
}

func (d *Door) tunnel(inside net.Conn, target grant.Target, by permit, reason string) error {
	if err := d.recordOnce(model.EventHost, target.String(), "a tunnel, by "+reason); err != nil {
		return err
	}
	outside, err := d.dial(d.open, target, by)
	if err != nil {
		return err
	}
	ctx, cancel := d.whileAllowed(d.open, target)
	defer cancel()
	context.AfterFunc(ctx, func() {
		cut(inside)
		cut(outside)
	})
	_, _ = io.WriteString(inside, established)
	splice(inside, outside)
	return nil
}

// whileAllowed returns a context that ends when the user takes back the tunnel to a target.
func (d *Door) whileAllowed(parent context.Context, target grant.Target) (context.Context, context.CancelFunc) {
	return d.while(parent, func(policy grant.Policy) bool { return isAllowed(policy, grant.Tunnel, target) })
}

// intercept stands in for a target, and decides each request. Nothing has been resolved or dialled yet.
func (d *Door) intercept(inside *bufferedConn, target grant.Target) error {
	signer, err := d.authority()
	if err != nil {
		return err
	}
	settings, err := signer.serving(target)
	if err != nil {
		return err
	}
	_, _ = io.WriteString(inside, established)
	_ = inside.SetReadDeadline(time.Now().Add(greetingTimeout))
	conn, scheme := net.Conn(inside), "http"
	greeting, err := inside.reader.Peek(1)
	if err == nil && greeting[0] == tlsHandshake {
		secured := tls.Server(inside, settings)
		conn, scheme, err = secured, "https", secured.HandshakeContext(d.open)
	}
	_ = inside.SetReadDeadline(time.Time{})
	if err != nil && scheme == "https" || len(greeting) == 0 && !errors.Is(err, io.EOF) {
		d.refuseUnread(target, err)
	} else if err == nil {
		serveConn(conn, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// The Host header counts for nothing, so that no other site can be reached by way of this one.
			r.URL.Scheme, r.URL.Host = scheme, target.String()
			if len(d.connections) > maxKeptAlive {
				w.Header().Set("Connection", "close")
			}
			d.answer(w, r)
		}))
	}
	return nil
}

// refuseUnread is for a client that speaks no HTTP, or distrusts the door's authority. It cannot be sent a refusal.
func (d *Door) refuseUnread(target grant.Target, cause error) {
	const reason = "the client did not speak HTTP with the gateway, or did not trust it"
	what := "CONNECT " + target.String()
	switch {
	case d.open.Err() != nil:
	case len(d.registryMap().DoorsAt(target)) == 0:
		wanted := grant.For(grant.Tunnel, target)
		d.ask(wanted)
		_ = d.deny(what, d.refuseWithout(wanted, "grant", reason))
	default:
		// A busy installer drops connections that it no longer needs. That is no refusal, and no reason for a tunnel.
		if alert, isNetwork := errors.AsType[*net.OpError](cause); isNetwork && alert.Op == "remote error" {
			d.record.Sample(refusal.Failure(what, reason+": "+alert.Err.Error()))
		}
	}
}

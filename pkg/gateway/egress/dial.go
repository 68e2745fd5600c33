package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"

	"golang.org/x/net/proxy"

	"forge/pkg/config/outbound"
	"forge/pkg/gateway/refusal"
	"forge/pkg/model/grant"
)

const dialTimeout = 30 * time.Second

// permit is why a connection may be made, which decides the addresses that it may have.
type permit struct {
	// kind is Read or Tunnel. A grant of that kind for a private address opens that address.
	kind grant.Kind
	// mirror means that the user configured the target, wherever it is.
	mirror bool
	// chosen means that the agent chose the name, and so may control what it resolves to.
	chosen bool
}

// permitFor reports whether the policy allows a kind of request to a target, and by what.
func permitFor(policy grant.Policy, kind grant.Kind, target grant.Target) (by permit, reason string, allowed bool) {
	if covering, covered := policy.Covering(kind, target); covered {
		// A host that the user has denied stays denied, though a wildcard covers it.
		wild := covering.IsWildcard()
		return permit{kind: kind, chosen: wild}, "--allow " + covering.String(), !wild || !policy.Denies(grant.For(kind, target))
	}
	wanted := grant.For(kind, target)
	return permit{kind: kind, chosen: true}, "--approval auto", policy.Approval == grant.Auto && !wanted.IsPrivate() && !policy.Denies(wanted)
}

func isAllowed(policy grant.Policy, kind grant.Kind, target grant.Target) bool {
	_, _, allowed := permitFor(policy, kind, target)
	return allowed
}

// isElsewhere reports whether an address is public, and not one of this machine's own.
func isElsewhere(address netip.Addr) bool {
	own, err := net.InterfaceAddrs()
	return err == nil && grant.IsPublic(address) && !slices.ContainsFunc(own, func(a net.Addr) bool {
		network, isIP := a.(*net.IPNet)
		// With IPv6, the other machines of the local network have public addresses too.
		return isIP && (network.IP.Equal(address.AsSlice()) || (address.Unmap().Is6() && network.Contains(address.AsSlice())))
	})
}

func (d *Door) checkAddress(address netip.Addr, target grant.Target, by permit) error {
	at := grant.Target{Host: address.Unmap().WithZone("").String(), Port: target.Port}
	policy, _ := d.current()
	if _, named := policy.Covering(by.kind, at); named || by.mirror || d.isPublic(address) {
		return nil
	}
	if by.chosen {
		// The agent must not learn the addresses of the user's network by trying names.
		return refusal.New("address", target.Host+" is not at a public address", "The user would have to allow its very address.")
	}
	return d.refuseWithout(grant.For(by.kind, at), "address", fmt.Sprintf("%s is at %s, which is no public address", target.Host, at.Host))
}

// dial returns a connection that is counted, and is cut if the user takes back the grant for its address.
func (d *Door) dial(ctx context.Context, target grant.Target, by permit) (net.Conn, error) {
	release, taken := d.sockets.Try()
	if !taken {
		return nil, tooMany(maxSockets)
	}
	conn, addresses, err := d.dialChecked(ctx, target, by)
	if err != nil {
		release()
		return nil, err
	}
	allowed, done := d.while(d.open, func(grant.Policy) bool { return d.checkAddresses(addresses, target, by) == nil })
	context.AfterFunc(allowed, func() {
		_ = conn.Close()
		release()
	})
	return &outsideConn{Conn: conn, closed: done}, nil
}

func (d *Door) checkAddresses(addresses []netip.Addr, target grant.Target, by permit) error {
	for _, address := range addresses {
		if err := d.checkAddress(address, target, by); err != nil {
			return err
		}
	}
	return nil
}

// dialChecked checks each address as its socket is about to connect, so no second answer of DNS can take its place.
func (d *Door) dialChecked(ctx context.Context, target grant.Target, by permit) (net.Conn, []netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	address := &url.URL{Scheme: "https", Host: target.String()}
	if target.Port == 80 {
		address.Scheme = "http"
	}
	proxy, err := outbound.ProxyFor(d.session.Keys.Network, address)
	if err != nil {
		return nil, nil, errBadProxy
	}
	if proxy != nil {
		return d.dialProxied(ctx, proxy, target, by)
	}
	dialer := net.Dialer{Resolver: d.resolver, Control: func(_, address string, _ syscall.RawConn) error {
		dialled, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return d.checkAddress(dialled.Addr(), target, by)
	}}
	conn, err := dialer.DialContext(ctx, "tcp", target.String())
	if err != nil {
		return nil, nil, err
	}
	return conn, []netip.Addr{conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()}, nil
}

// dialProxied goes through the user's proxy. That gets the address of a name that the agent chose. Other names
// are left to it, because such proxies often refuse addresses, and their networks often resolve no outside name.
func (d *Door) dialProxied(ctx context.Context, proxy *url.URL, target grant.Target, by permit) (net.Conn, []netip.Addr, error) {
	addresses, err := d.resolver.LookupNetIP(ctx, "ip", target.Host)
	if err == nil || !by.chosen {
		err = d.checkAddresses(addresses, target, by)
	}
	if err != nil {
		return nil, nil, err
	}
	if by.chosen {
		target.Host = addresses[0].Unmap().String()
	}
	conn, err := d.dialThrough(ctx, proxy, target)
	return conn, addresses, err
}

// transport keeps connections apart by their permit, so that one is never used for more than it was checked for.
func (d *Door) transport(by permit) (*http.Transport, error) {
	network, err := d.network()
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.transports[by] == nil {
		transport := network.Clone()
		transport.Proxy, transport.MaxResponseHeaderBytes = nil, 256<<10
		// Without the first, dials that have lost their request to a free connection could use up the sockets.
		transport.MaxConnsPerHost, transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxConnections, 64, 64
		transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
			target, err := grant.ParseTarget(address)
			if err != nil {
				return nil, err
			}
			return d.dial(ctx, target, by)
		}
		d.transports[by] = transport
	}
	return d.transports[by], nil
}

// errBadProxy does not quote the setting, which may hold a password.
var errBadProxy = errors.New("the user's proxy setting is no http, https or socks5 address")

// dialThrough asks the user's own proxy for a connection.
func (d *Door) dialThrough(ctx context.Context, via *url.URL, target grant.Target) (net.Conn, error) {
	port, isHTTP := map[string]string{"http": "80", "https": "443"}[via.Scheme]
	if !isHTTP {
		socks, err := proxy.FromURL(via, proxy.Direct)
		if dialer, takesContext := socks.(proxy.ContextDialer); err == nil && takesContext {
			return dialer.DialContext(ctx, "tcp", target.String())
		}
		return nil, errBadProxy
	}
	network, err := d.network()
	if err != nil {
		return nil, err
	}
	dial := (&net.Dialer{}).DialContext
	if via.Scheme == "https" {
		dial = (&tls.Dialer{Config: &tls.Config{RootCAs: network.TLSClientConfig.RootCAs, MinVersion: tls.VersionTLS12}}).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	header := http.Header{"User-Agent": {userAgent}}
	if password, _ := via.User.Password(); via.User != nil {
		header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	address, replies := target.String(), bufio.NewReader(conn)
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: header}
	var reply *http.Response
	if err = request.Write(conn); err == nil {
		reply, err = http.ReadResponse(replies, request) //nolint:bodyclose // what follows the reply is the tunnel
	}
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("the user's proxy answered %d for %s", reply.StatusCode, target)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &bufferedConn{Conn: conn, reader: replies}, nil
}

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
	"net/url"

	"golang.org/x/net/proxy"

	"forge/pkg/model/grant"
)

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
	request, replies := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String(), Header: header}, bufio.NewReader(conn)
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

package control

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/wire"
)

// PagesOf returns the forge's pages, as the supervisor at the end of the current link serves them.
func PagesOf(current func() Link) http.Handler {
	dial := func(dialling context.Context, _, _ string) (net.Conn, error) {
		link := current()
		if err := link.Server.Reconnect(dialling, link.Reporter); err != nil {
			return nil, err
		}
		near, far := net.Pipe()
		go func() {
			// The connection is kept for later requests, so it outlives the one that it was dialled for.
			feed := func(_ context.Context, conn *wire.Conn) error { return conn.SendStream(far) }
			_, _ = Converse(context.WithoutCancel(dialling), link, api.Pages, wire.None{}, feed, copyTo(far))
			_ = far.Close()
		}()
		return near, nil
	}
	return &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: dial, DisableCompression: true, MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute},
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "server" },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "The server does not answer: "+err.Error()+". Reload this page, or run `forge open`.", http.StatusBadGateway)
		},
	}
}

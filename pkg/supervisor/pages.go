package supervisor

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"forge/pkg/api/tunnel"
	"forge/pkg/api/wire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
)

// servePages is the supervisor's end of one call of Pages.
func (c command) servePages(ctx context.Context, none wire.None) (wire.None, error) {
	near, far := net.Pipe()
	defer func() { _ = far.Close() }()
	server := &http.Server{Handler: c.pages, ReadHeaderTimeout: 30 * time.Second}
	_ = server.Serve(tunnel.Listener(near))
	go func() {
		_, _ = io.Copy(far, c.caller.Conn.ReceiveStream(ctx))
		_ = far.Close()
	}()
	return none, c.caller.Conn.SendStream(far)
}

func (s *supervisor) pageURL(path string) string {
	var address model.PageAddress
	if host := s.host.Load(); host != nil {
		address = host.Review
	}
	return relay.Choose(address).URL(path)
}

// toOwnPages sends the browser on. Agents know only the relay's address, so their links do not name the user's server.
func toOwnPages(forge *gitea.Forge) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := r.URL.EscapedPath(); strings.HasPrefix(path, gitea.PagePath("")) {
			http.Redirect(w, r, forge.PageLink(path), http.StatusSeeOther) // #nosec G710 -- it stays below the forge's address
		} else {
			http.Redirect(w, r, forge.Address(), http.StatusSeeOther)
		}
	})
}

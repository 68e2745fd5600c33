package preview

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"forge/pkg/supervisor/relay"
)

// ServePlain serves one port of the sandbox to any browser that has the link, on the local port wanted if that is free.
//
// The link's host name is random, and directly below localhost. So it is a site of its own, which shares no cookie with
// the review page or an earlier preview, and neither another user of this machine nor another page can guess it.
func (s *Sandbox) ServePlain(port uint16, wanted int) (link string, server io.Closer, err error) {
	listeners, err := relay.ListenOnLoopback(wanted)
	if err != nil {
		listeners, err = relay.ListenOnLoopback(0)
	}
	if err != nil {
		return "", nil, err
	}
	host := fmt.Sprintf("%s.localhost:%d", strings.ToLower(rand.Text()), listeners[0].Addr().(*net.TCPAddr).Port)
	return "http://" + host + "/", serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Under another name, a request has that name's cookies, or comes from a page that has pointed its DNS here.
		if subtle.ConstantTimeCompare([]byte(r.Host), []byte(host)) != 1 {
			http.Error(w, "This is a preview of forge's. Open the link that `forge preview` printed.", http.StatusMisdirectedRequest)
			return
		}
		s.forward(w, r, port)
	}), listeners...), nil
}

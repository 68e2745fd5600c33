package preview

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	pollInterval = 100 * time.Millisecond
	// pageTimeout is how long a port has to show that it serves a page, and a command to open such a port after another.
	pageTimeout = 3 * time.Second
	maxProbed   = 16
)

// Choose returns the lowest of some ports that serves a page, or else the lowest.
func (s *Sandbox) Choose(ctx context.Context, ports []uint16) (port uint16, isPage bool) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	var probes sync.WaitGroup
	defer probes.Wait()
	defer cancel()
	answers := make([]chan bool, min(len(ports), maxProbed))
	for i := range answers {
		answers[i] = make(chan bool, 1)
		probes.Go(func() { answers[i] <- s.servesPage(ctx, ports[i]) })
	}
	for i, answer := range answers {
		if <-answer {
			return ports[i], true
		}
	}
	return ports[0], false
}

func (s *Sandbox) servesPage(ctx context.Context, port uint16) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+loopback(port), nil)
	if err != nil {
		return false
	}
	request.Host = fmt.Sprintf("localhost:%d", port)
	request.Header.Set("Accept", "text/html")
	reply, err := s.transport.RoundTrip(request)
	if err != nil {
		return false
	}
	_ = reply.Body.Close()
	isHTML := strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html")
	return reply.StatusCode < http.StatusBadRequest && (isHTML || reply.Header.Get("Location") != "")
}

// Await waits for a command that has just started to listen on wanted, or with 0 on any port, and returns the port.
func (s *Sandbox) Await(ctx context.Context, wanted uint16) (uint16, error) {
	var first time.Time
	for ; ctx.Err() == nil; time.Sleep(pollInterval) {
		if wanted != 0 {
			if s.Listens(ctx, wanted) {
				return wanted, nil
			}
			continue
		}
		ports, err := s.Ports(ctx)
		if err != nil {
			return 0, err
		}
		if len(ports) == 0 {
			continue
		}
		if first.IsZero() {
			first = time.Now()
		}
		// An app's API is often up before its pages.
		if port, isPage := s.Choose(ctx, ports); isPage || time.Since(first) > pageTimeout {
			return port, nil
		}
		time.Sleep(5 * pollInterval) // Each probe is a line in the server's log.
	}
	return 0, ctx.Err()
}

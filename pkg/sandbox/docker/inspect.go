package docker

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/versions"
)

// watchLife bounds the harm of a forwarded socket whose line has died unnoticed.
const watchLife = 10 * time.Minute

// inspections are the engine's answers about images. They hold until it reports a change to any image, or the line on which it would is lost.
type inspections struct {
	stopWatching context.CancelFunc

	mu    sync.Mutex
	found map[string]image.InspectResponse
}

// inspectImage remembers answers where that is needed and safe. The containerd store measures each layer for one,
// so the four of a start would double its time.
func (e *Engine) inspectImage(ctx context.Context, reference string) (image.InspectResponse, error) {
	if !e.remembersImages() {
		return e.client.ImageInspect(ctx, reference)
	}
	kept := e.watchImages(ctx)
	kept.mu.Lock()
	found, known := kept.found[reference]
	kept.mu.Unlock()
	if known {
		return found, nil
	}
	found, err := e.client.ImageInspect(ctx, reference)
	if err == nil {
		kept.mu.Lock()
		defer kept.mu.Unlock()
		kept.found[reference] = found
	}
	return found, err
}

// remembersImages leaves out Docker before 28, which does not report all that BuildKit does, and a remote one, whose line can die unnoticed.
func (e *Engine) remembersImages() bool {
	return e.hasContainerdStore() && versions.GreaterThanOrEqualTo(e.client.ClientVersion(), "1.48") && strings.HasPrefix(e.Endpoint.Host, "unix://")
}

func (e *Engine) hasContainerdStore() bool {
	return slices.Contains(e.info.DriverStatus, [2]string{"driver-type", "io.containerd.snapshotter.v1"})
}

// watchImages returns the inspections that hold now, and begins new ones if none do.
func (e *Engine) watchImages(ctx context.Context) *inspections {
	if kept := e.inspected.Load(); kept != nil {
		return kept
	}
	watching, stop := context.WithTimeout(context.WithoutCancel(ctx), watchLife)
	defer context.AfterFunc(ctx, stop)()
	// The engine answers before it subscribes, and Since covers that gap.
	changed, lost := e.client.Events(watching, events.ListOptions{
		Since: time.Now().Format(time.RFC3339Nano), Filters: filters.NewArgs(filters.Arg("type", "image")),
	})
	kept := &inspections{stopWatching: stop, found: map[string]image.InspectResponse{}}
	if !e.inspected.CompareAndSwap(nil, kept) {
		stop()
	}
	go func() {
		defer stop()
		select {
		case <-changed:
		case <-lost:
		}
		e.inspected.CompareAndSwap(kept, nil)
	}()
	return kept
}

// forgetImages follows forge's own changes, whose reports may come too late for its next question.
func (e *Engine) forgetImages() {
	if kept := e.inspected.Swap(nil); kept != nil {
		kept.stopWatching()
	}
}

//go:build linux

package sidecar

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/text/problem"
)

// dialTimeout is for a container that has only just been started.
const dialTimeout = 10 * time.Second

const gone = "has lost its container, perhaps for want of memory"

var errGone = errors.New(gone)

func call[In, Out any](ctx context.Context, name string, op wire.Op[In, Out], in In, exchange wire.Exchange) (out Out, err error) {
	conn, err := net.Dial("unix", socketOf(name))
	if err == nil {
		if out, err = op.Call(ctx, conn, in, exchange); !wire.IsBroken(err) {
			return out, err
		}
	}
	return out, problem.Classed(errGone, problem.New("the service "+name+" "+gone,
		"Its data counts as memory, so try a larger --memory."))
}

// Start starts services afresh, each once those that it waits for are ready. It returns the first failure.
// That holds up only those that wait for the one that failed, because a resume or the agent may go on with the rest.
func Start(ctx context.Context, services guestapi.Services) error {
	type outcome struct {
		known   chan struct{}
		isReady bool
	}
	outcomes := map[string]*outcome{}
	for _, service := range services.List {
		outcomes[service.Name] = &outcome{known: make(chan struct{})}
	}
	var all errgroup.Group
	for _, service := range services.List {
		all.Go(func() error {
			own := outcomes[service.Name]
			defer close(own.known)
			for _, name := range service.After {
				earlier := outcomes[name]
				if earlier == nil {
					continue // It is not started again.
				}
				if <-earlier.known; !earlier.isReady {
					return nil
				}
			}
			err := start(ctx, services.Dir, service)
			own.isReady = err == nil
			return err
		})
	}
	return all.Wait()
}

func start(ctx context.Context, dir string, service guestapi.Service) error {
	for deadline := time.Now().Add(dialTimeout); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if _, err := call(ctx, service.Name, statusOp, wire.None{}, wire.Exchange{}); !errors.Is(err, errGone) {
			break
		}
	}
	feed := wire.Stream(func(_ context.Context, w io.Writer) error { return pack(w, dir, service.Files) })
	_, err := call(ctx, service.Name, startOp, service, wire.Exchange{Feed: feed})
	return err
}

func statusOf(ctx context.Context, name string) status {
	found, err := call(ctx, name, statusOp, wire.None{}, wire.Exchange{})
	if err != nil {
		return status{Text: gone, Down: true}
	}
	return found
}

// Down describes each service that should run and does not.
func Down(ctx context.Context, names []string) (down []string) {
	for _, name := range names {
		if found := statusOf(ctx, name); found.Down {
			down = append(down, "the service "+name+" "+found.Text)
		}
	}
	return down
}

// withDependents returns the services that have these names, and those that wait for them, as a migration does.
func withDependents(all []guestapi.Service, names []string) (chosen []guestapi.Service) {
	names = slices.Clone(names)
	for _, service := range all {
		if slices.ContainsFunc(names, func(name string) bool { return name == service.Name || slices.Contains(service.After, name) }) {
			chosen, names = append(chosen, service), append(names, service.Name)
		}
	}
	return chosen
}

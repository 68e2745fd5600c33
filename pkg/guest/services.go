//go:build linux

package guest

import (
	"context"
	"io"
	"os/signal"
	"syscall"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/guest/ports"
	"forge/pkg/guest/sidecar"
)

// services is not in the home folder, which outlasts the container, and with it the services.
const services sidecar.Record = "/dev/shm/.forge-services.json"

func handleServices(mux wire.Mux) {
	guestapi.StartServices.Handle(mux, func(ctx context.Context, _ *wire.Conn, wanted guestapi.Services) (none wire.None, err error) {
		if err := services.Write(wanted); err != nil {
			return none, err
		}
		return none, sidecar.Start(ctx, wanted)
	})
	guestapi.DownServices.Handle(mux, func(ctx context.Context, _ *wire.Conn, names []string) ([]string, error) {
		return sidecar.Down(ctx, names), nil
	})
}

// serveSidecar is the guest in a service's container. It lasts as long as the sandbox's own does,
// so a service ends with its sandbox even when no supervisor is there to remove it.
func serveSidecar(name string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	sandbox, err := dialServer()
	if err != nil {
		return err
	}
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, sandbox)
	}()
	return sidecar.Serve(ctx, name, sidecar.Container{
		Seeds:   guestapi.SidecarSeeds,
		Serving: func(first int) (all, meant []uint16) { return ports.Serving(processesBut(0), first) },
		KillAll: func() {
			for began := time.Now(); len(processesBut(0)) > 0 && time.Since(began) < killTimeout; time.Sleep(time.Millisecond) {
				_ = syscall.Kill(-1, syscall.SIGKILL)
			}
		},
	})
}

//go:build linux

package guest

import (
	"context"
	"runtime"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/guest/setup"
)

// handleResults answers the calls on a set-up's result.
func handleResults(mux wire.Mux, home *setup.Home) {
	guestapi.Survey.Handle(mux, func(ctx context.Context, _ *wire.Conn, request guestapi.SurveyRequest) (guestapi.Inputs, error) {
		return home.Survey(ctx, request)
	})
	guestapi.Stage.Handle(mux, func(ctx context.Context, conn *wire.Conn, id string) (wire.None, error) {
		// This is the guest's only work that gains from more cores.
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(min(runtime.NumCPU(), 4)))
		return wire.None{}, home.Stage(id, conn.ReceiveStream(ctx))
	})
	guestapi.Place.Handle(mux, func(ctx context.Context, _ *wire.Conn, request guestapi.PlaceRequest) (wire.None, error) {
		return wire.None{}, home.Place(ctx, request)
	})
	guestapi.Mark.Handle(mux, func(ctx context.Context, _ *wire.Conn, checkout string) (wire.None, error) {
		return wire.None{}, home.Mark(ctx, checkout)
	})
	guestapi.Built.Handle(mux, func(_ context.Context, _ *wire.Conn, checkout string) ([]string, error) {
		return home.Built(checkout)
	})
	guestapi.Collect.Handle(mux, func(ctx context.Context, conn *wire.Conn, checkout string) ([]string, error) {
		return home.Collect(ctx, checkout, conn.Writer(wire.Data))
	})
}

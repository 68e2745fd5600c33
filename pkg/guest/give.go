//go:build linux

package guest

import (
	"context"
	"slices"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/guest/unpack"
)

// give keeps the secrets in memory only. A supervisor that restarts does not have them, and `forge shell` needs them.
func (s *server) give(ctx context.Context, conn *wire.Conn, request guestapi.GiveRequest) ([]string, error) {
	s.mu.Lock()
	s.secrets = request.Secrets
	s.mu.Unlock()
	if request.Dir == "" {
		return nil, nil
	}
	return unpack.Copies(ctx, request.Dir, conn.ReceiveStream(ctx))
}

// start starts a program with the secrets. They come first, so that they cannot undo forge's own variables.
func (s *server) start(spec guestapi.Process) (*process, error) {
	s.mu.Lock()
	spec.Env = slices.Concat(s.secrets, spec.Env)
	s.mu.Unlock()
	return startProcess(spec)
}

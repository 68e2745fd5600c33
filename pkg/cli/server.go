package cli

import (
	"context"

	"forge/pkg/api/ssh"
	"forge/pkg/api/wire"
	"forge/pkg/workstation/control"
)

// useServer turns a setting towards FORGE_SERVER, if that is set. From then on, what names a machine (the engine, Go, certificates,
// the proxy, Ollama) is the server's. It returns a notice for each setting of this machine that gave way.
func (a *app) useServer(ctx context.Context, s *env) (overridden []string, err error) {
	to := s.config.Server
	if to == nil {
		return nil, nil
	}
	if err := a.connect(ctx, *to); err != nil {
		return nil, err
	}
	machine, err := control.Ask(ctx, a.server, control.Describe, wire.None{})
	if err != nil {
		return nil, err
	}
	// The review page is the one thing that stays here.
	machine.Host.Review = pageAddress(ctx, s)
	s.link.Server, s.link.Host, s.server, s.noEngine = a.server, machine.Host, machine, nil
	if machine.NoEngine != nil {
		s.noEngine = a.server.Blame(machine.NoEngine)
	}
	return s.config.Adopt(machine.Settings), nil
}

// connect makes a.server the link to a server. It keeps the one that this command has opened already.
func (a *app) connect(ctx context.Context, to ssh.Destination) (err error) {
	if a.server != nil && a.server.To == to {
		return nil
	}
	a.server.Close()
	a.server, err = control.Connect(ctx, to, version(), a.console)
	return err
}

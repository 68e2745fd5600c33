package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
)

type pageServer struct {
	*app
	paths  config.Paths
	config config.Loaded
	relay  relay.Relay
	end    context.CancelFunc
	built  time.Time
	link   atomic.Pointer[control.Link]
	// busy is held while a link is made, so that the keeper does not end as idle before its first.
	busy sync.Mutex
}

func servePages(ctx context.Context, paths config.Paths) error {
	socket := os.NewFile(3, "socket")
	listener, err := net.FileListener(socket)
	self, selfErr := api.Self()
	loaded, loadErr := config.Load(nil, os.Environ())
	if err = errors.Join(err, selfErr, loadErr, socket.Close()); err != nil {
		return err
	}
	k, mux := &pageServer{app: &app{}, paths: paths, config: loaded, built: self.Built}, wire.Mux{}
	ctx, k.end = context.WithCancel(ctx)
	defer k.end()
	defer func() {
		k.busy.Lock()
		k.server.Close()
	}()
	pagesLink.Handle(mux, k.makeLink)
	pagesAddress.Handle(mux, func(_ context.Context, _ *wire.Conn, wanted model.PageAddress) (model.PageAddress, error) {
		return k.relay.Address(wanted), nil
	})
	pagesEnd.Handle(mux, func(call context.Context, _ *wire.Conn, none wire.None) (wire.None, error) {
		k.endAfter(call)
		return none, nil
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go mux.Serve(ctx, conn)
		}
	}()
	for ticks := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
			if k.busy.Lock(); !k.relay.Listening() {
				k.end()
			}
			k.busy.Unlock()
		}
	}
}

// endAfter frees the port at once, and lets the reply go out.
func (k *pageServer) endAfter(call context.Context) {
	k.relay.Close()
	context.AfterFunc(call, k.end)
}

// makeLink returns nothing if a new keeper would do better: one that is up to date, and whose ssh can ask for a password.
func (k *pageServer) makeLink(ctx context.Context, caller *wire.Conn, request linkRequest) (string, error) {
	k.busy.Lock()
	defer k.busy.Unlock()
	defer func() {
		if !k.relay.Listening() {
			k.endAfter(ctx)
		}
	}()
	if !request.Built.Equal(k.built) || k.server.Dropped() {
		k.relay.Close()
		return "", nil
	}
	k.console = &ui.Console{Err: noticeWriter{caller}}
	defer k.console.Done()
	s := &env{config: k.config, link: control.Link{Client: control.Client{Paths: k.paths}, Reporter: k.console, Answers: noRepository()}}
	if _, err := k.useServer(ctx, s); err != nil || s.noEngine != nil {
		return "", cmp.Or(err, s.noEngine)
	}
	// Now that ssh has logged in, the keeper has no more use for the terminal, whose signals would end it.
	_, _ = syscall.Setsid()
	s.link.Slug, s.link.Host.Review = request.Slug, k.relay.Address(request.Review)
	path, err := control.Call(ctx, s.link, api.PagePath, request.Number)
	if err != nil {
		return "", err
	}
	s.link.Reporter = silentReporter{}
	k.link.Store(&s.link)
	return k.relay.Link(request.Review, control.PagesOf(func() control.Link { return *k.link.Load() }), path)
}

// noticeWriter passes what the keeper would print to the command that it is working for.
type noticeWriter struct{ caller *wire.Conn }

func (w noticeWriter) Write(text []byte) (int, error) {
	return len(text), w.caller.Send(wire.Notice, bytes.TrimSpace(bytes.TrimPrefix(text, []byte("forge: "))))
}

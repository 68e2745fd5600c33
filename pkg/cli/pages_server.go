package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/page"
)

type pageServer struct {
	loader  loader
	config  config.Loaded
	relay   relay.Relay
	end     context.CancelFunc
	built   time.Time
	user    pageUser
	content relay.Content
	// busy is held while a link is made, so that the page server does not end as idle before its first.
	busy sync.Mutex
}

func servePages(ctx context.Context) error {
	socket := os.NewFile(3, "socket")
	listener, err := net.FileListener(socket)
	self, selfErr := api.Self()
	loaded, loadErr := config.Load(nil, os.Environ())
	if err = errors.Join(err, selfErr, loadErr, socket.Close()); err != nil {
		return err
	}
	p, mux := &pageServer{config: loaded, built: self.Built}, wire.Mux{}
	ctx, p.end = context.WithCancel(ctx)
	defer p.end()
	p.user.server = serverName(loaded.Settings)
	p.content = page.New(ctx, &p.user).Content()
	defer func() {
		p.busy.Lock()
		p.loader.server.Close()
	}()
	pagesLink.Handle(mux, p.makeLink)
	pagesAddress.Handle(mux, func(_ context.Context, _ *wire.Conn, wanted model.PageAddress) (model.PageAddress, error) {
		return p.relay.Address(wanted), nil
	})
	pagesEnd.Handle(mux, func(call context.Context, _ *wire.Conn, none wire.None) (wire.None, error) {
		p.endAfter(call)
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
			p.busy.Lock()
			if !p.relay.Listening() {
				p.end()
			}
			p.busy.Unlock()
		}
	}
}

// endAfter frees the port at once, and lets the reply go out.
func (p *pageServer) endAfter(call context.Context) {
	p.relay.Close()
	context.AfterFunc(call, p.end)
}

// makeLink returns nothing if the caller should start a new page server, because forge has been upgraded,
// or because the link has dropped and ssh may have to ask for a password.
func (p *pageServer) makeLink(ctx context.Context, caller *wire.Conn, request linkRequest) (string, error) {
	p.busy.Lock()
	defer p.busy.Unlock()
	defer func() {
		if !p.relay.Listening() {
			p.endAfter(ctx)
		}
	}()
	if !request.Built.Equal(p.built) || p.loader.server.Dropped() {
		p.relay.Close()
		return "", nil
	}
	p.loader.console = &ui.Console{Err: noticeWriter{caller}}
	defer p.loader.console.Done()
	e, err := p.loader.load(ctx, needs{pathsOnly: true})
	if err != nil {
		return "", err
	}
	if e.config = p.config; request.Host != nil {
		e.link.Host = *request.Host
	}
	if _, err := e.useServer(ctx); err != nil || e.noEngine != nil {
		return "", cmp.Or(err, e.noEngine)
	}
	// Now that ssh has logged in, there is no more use for the terminal, whose signals would end it.
	_, _ = syscall.Setsid()
	e.link.Slug, e.link.Host.Review = request.Slug, p.relay.Address(request.Review)
	path, err := control.Call(ctx, e.link, api.PagePath, request.Number)
	if err != nil {
		return "", err
	}
	// A tab that stays live must not take the supervisor away from a later command.
	e.link.Reporter, e.link.Host.Yields = silentReporter{}, true
	p.user.note(e.link, request)
	return p.relay.Link(request.Review, p.content, path)
}

// noticeWriter passes what the page server would print to the command that it is working for.
type noticeWriter struct{ caller *wire.Conn }

func (w noticeWriter) Write(text []byte) (int, error) {
	return len(text), w.caller.Send(wire.Notice, bytes.TrimSpace(bytes.TrimPrefix(text, []byte("forge: "))))
}

package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
)

// With FORGE_SERVER, the review page comes from a page server on the workstation: `forge serve --pages`, which
// `forge open` starts. It has an ssh of its own, so the server opens no port. It ends when the page falls idle.
const (
	pagesLink    wire.Op[linkRequest, string]                  = "link"
	pagesAddress wire.Op[model.PageAddress, model.PageAddress] = "address"
	pagesEnd     wire.Op[wire.None, wire.None]                 = "end"
)

type linkRequest struct {
	Slug   string            `json:"slug"`
	Number int64             `json:"number"`
	Review model.PageAddress `json:"review"`
	// Built tells a page server that forge has been upgraded.
	Built time.Time `json:"built"`
}

// pagesSocket is no longer than the supervisor's, whose folder other installs may share.
func pagesSocket(e *env) string {
	sum := sha256.Sum256([]byte(e.link.Paths.State + "\x00" + e.config.Server.String()))
	return filepath.Join(filepath.Dir(e.link.Paths.Socket()), fmt.Sprintf("%x.p", sum[:4]))
}

func callPageServer[In, Out any](ctx context.Context, e *env, op wire.Op[In, Out], in In) (out Out, err error) {
	conn, err := net.Dial("unix", pagesSocket(e))
	if err != nil {
		return out, err
	}
	return op.Call(ctx, conn, in, wire.Exchange{OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
		e.link.Reporter.Notice(string(frame.Payload))
		return nil
	}})
}

// pageAddress is where the review page is, or would be.
func pageAddress(ctx context.Context, e *env) model.PageAddress {
	wanted := pageAddressOf(e.config.Settings)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if actual, err := callPageServer(ctx, e, pagesAddress, wanted); err == nil {
		return actual
	}
	return wanted
}

// linkFromPageServer starts a page server, unless one is running that gives a link.
func linkFromPageServer(ctx context.Context, e *env, number int64) (string, error) {
	self, err := api.Self()
	if err = errors.Join(err, e.link.Paths.Create()); err != nil {
		return "", err
	}
	lock := flock.New(pagesSocket(e) + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	request := linkRequest{e.link.Slug, number, pageAddressOf(e.config.Settings), self.Built}
	link, err := callPageServer(ctx, e, pagesLink, request)
	if _, refused := errors.AsType[*problem.Error](err); link != "" || refused || ctx.Err() != nil {
		return link, err
	}
	if err := startPageServer(e); err != nil {
		return "", problem.Wrap(err, "cannot serve the review page", "Check that you can write to "+e.link.Paths.State+".")
	}
	return callPageServer(ctx, e, pagesLink, request)
}

// startPageServer hands it a socket that already listens, so that there is nothing to wait for.
func startPageServer(e *env) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	_ = os.Remove(pagesSocket(e))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: pagesSocket(e)})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	defer func() { _ = listener.Close() }()
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	cmd := exec.Command(program, "serve", "--pages") //nolint:gosec // this same program
	cmd.Dir, cmd.ExtraFiles = "/", []*os.File{socket}
	cmd.Env = append(os.Environ(), "FORGE_SERVER="+e.config.Server.String())
	if os.Getenv("FORGE_HOME") != "" {
		cmd.Env = append(cmd.Env, "FORGE_HOME="+e.link.Paths.State)
	}
	return cmd.Start()
}

type pageServer struct {
	loader loader
	config config.Loaded
	relay  relay.Relay
	end    context.CancelFunc
	built  time.Time
	link   atomic.Pointer[control.Link]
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
	e.config = p.config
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
	e.link.Reporter = silentReporter{}
	p.link.Store(&e.link)
	return p.relay.Link(request.Review, control.PagesOf(func() control.Link { return *p.link.Load() }), path)
}

// noticeWriter passes what the page server would print to the command that it is working for.
type noticeWriter struct{ caller *wire.Conn }

func (w noticeWriter) Write(text []byte) (int, error) {
	return len(text), w.caller.Send(wire.Notice, bytes.TrimSpace(bytes.TrimPrefix(text, []byte("forge: "))))
}

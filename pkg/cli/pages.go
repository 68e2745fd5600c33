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

// With a server, the review page is served by a keeper on the workstation: `forge serve --pages`, which `forge open`
// leaves behind. It has an ssh of its own, so the server opens no port, and it ends when the page falls idle.
const (
	pagesLink    wire.Op[linkRequest, string]                  = "link"
	pagesAddress wire.Op[model.PageAddress, model.PageAddress] = "address"
	pagesEnd     wire.Op[wire.None, wire.None]                 = "end"
)

type linkRequest struct {
	Slug   string            `json:"slug"`
	Number int64             `json:"number"`
	Review model.PageAddress `json:"review"`
	// Built tells a keeper that forge has been upgraded.
	Built time.Time `json:"built"`
}

// pagesSocket is no longer than the supervisor's, whose folder other installs may share.
func pagesSocket(s *env) string {
	sum := sha256.Sum256([]byte(s.link.Paths.State + "\x00" + s.config.Server.String()))
	return filepath.Join(filepath.Dir(s.link.Paths.Socket()), fmt.Sprintf("%x.p", sum[:4]))
}

func callPageServer[In, Out any](ctx context.Context, s *env, op wire.Op[In, Out], in In) (out Out, err error) {
	conn, err := net.Dial("unix", pagesSocket(s))
	if err != nil {
		return out, err
	}
	return op.Call(ctx, conn, in, wire.Exchange{OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
		s.link.Reporter.Notice(string(frame.Payload))
		return nil
	}})
}

// pageAddress is where the review page is, or would be.
func pageAddress(ctx context.Context, s *env) model.PageAddress {
	wanted := hostOf(s.config.Settings).Review
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if actual, err := callPageServer(ctx, s, pagesAddress, wanted); err == nil {
		return actual
	}
	return wanted
}

// linkFromPageServer starts a keeper, unless one is there and fit to go on.
func linkFromPageServer(ctx context.Context, s *env, number int64) (string, error) {
	self, err := api.Self()
	if err = errors.Join(err, s.link.Paths.Create()); err != nil {
		return "", err
	}
	turn := flock.New(pagesSocket(s) + ".lock")
	if _, err := turn.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return "", err
	}
	defer func() { _ = turn.Close() }()
	request := linkRequest{Slug: s.link.Slug, Number: number, Review: hostOf(s.config.Settings).Review, Built: self.Built}
	link, err := callPageServer(ctx, s, pagesLink, request)
	if _, refused := errors.AsType[*problem.Error](err); link != "" || refused || ctx.Err() != nil {
		return link, err
	}
	if err := startPageServer(s); err != nil {
		return "", problem.Wrap(err, "cannot serve the review page", "Check that you can write to "+s.link.Paths.State+".")
	}
	return callPageServer(ctx, s, pagesLink, request)
}

// startPageServer hands it a socket that already listens, so that there is nothing to wait for.
func startPageServer(s *env) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	_ = os.Remove(pagesSocket(s))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: pagesSocket(s)})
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
	cmd.Dir, cmd.ExtraFiles, cmd.Env = "/", []*os.File{socket}, append(os.Environ(), "FORGE_SERVER="+s.config.Server.String())
	if os.Getenv("FORGE_HOME") != "" {
		cmd.Env = append(cmd.Env, "FORGE_HOME="+s.link.Paths.State)
	}
	return cmd.Start()
}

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

package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
	"forge/pkg/text/problem"
)

// The review page comes from a page server: `forge serve --pages`, which `forge open` starts, and which ends when the page
// falls idle. Unlike the supervisor, it may read the user's repositories and run their commands.
// With FORGE_SERVER it has an ssh of its own, so the server opens no port.
const (
	pagesLink    wire.Op[linkRequest, string]                  = "link"
	pagesAddress wire.Op[model.PageAddress, model.PageAddress] = "address"
	pagesEnd     wire.Op[wire.None, wire.None]                 = "end"
)

type linkRequest struct {
	Slug   string            `json:"slug"`
	Number int64             `json:"number"`
	Review model.PageAddress `json:"review"`
	// Host is nil with FORGE_SERVER, which the page server asks.
	Host *api.Host `json:"host"`
	// Folder and Environ are those of the command. Folder is empty outside a repository.
	Folder  string   `json:"folder"`
	Environ []string `json:"environ"`
	// Built tells a page server that forge has been upgraded.
	Built time.Time `json:"built"`
}

// serverName is FORGE_SERVER, or "" if there is none.
func serverName(settings config.Settings) string {
	if settings.Server == nil {
		return ""
	}
	return settings.Server.String()
}

// pagesSocket is no longer than the supervisor's, whose folder other installs may share.
func pagesSocket(e *env) string {
	sum := sha256.Sum256([]byte(e.link.Paths.State + "\x00" + serverName(e.config.Settings)))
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
	return relay.Choose(wanted)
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
	request := linkRequest{Slug: e.link.Slug, Number: number, Review: pageAddressOf(e.config.Settings), Environ: os.Environ(), Built: self.Built}
	if e.config.Server == nil {
		request.Host = &e.link.Host
	}
	if e.repo != nil {
		request.Folder = e.repo.Root
	}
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
	cmd.Env = onInstall(os.Environ(), e.link.Paths, serverName(e.config.Settings))
	return cmd.Start()
}

// onInstall adds to an environment what keeps a forge in another folder, with that repository's settings, to the same supervisor.
func onInstall(environ []string, paths config.Paths, server string) []string {
	environ = append(slices.Clip(environ), "FORGE_SERVER="+cmp.Or(server, config.None))
	if os.Getenv("FORGE_HOME") != "" {
		environ = append(environ, "FORGE_HOME="+paths.State)
	}
	return environ
}

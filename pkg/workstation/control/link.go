package control

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/supervisor/relay"
	"forge/pkg/text/problem"
)

// Reporter shows the supervisor's words to the user.
type Reporter interface {
	Notice(text string)
	Progress(text string)
}

// Link is one command's way to the supervisor.
type Link struct {
	Client
	Host     api.Host
	Slug     string
	Reporter Reporter
	// Answers are the call-backs that this command answers.
	Answers wire.Answers
}

// Call makes a call that needs nothing from the caller but its arguments.
func Call[In, Out any](ctx context.Context, link Link, op wire.Op[api.Request[In], Out], args In) (Out, error) {
	return Converse(ctx, link, op, args, nil, nil)
}

// Converse makes a call, during which feed sends the caller's frames. Notices and progress go to the reporter,
// and other frames to receive. Either function may be nil.
func Converse[In, Out any](
	ctx context.Context, link Link, op wire.Op[api.Request[In], Out], args In,
	feed func(context.Context, *wire.Conn) error, receive func(wire.Frame) error,
) (out Out, err error) {
	if err := link.Server.Reconnect(ctx, link.Reporter); err != nil {
		return out, err
	}
	if link.Server == nil && link.Host.Engine.OverSSH() {
		linkSSHAgent(link.Paths)
	}
	stream, err := link.Dial(ctx, func(text string) { link.Reporter.Notice(text) })
	if err != nil {
		return out, err
	}
	exchange := wire.Exchange{Feed: feed, Answers: link.Answers}
	exchange.OnFrame = func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
		switch {
		case frame.Kind == wire.Notice:
			link.Reporter.Notice(string(frame.Payload))
		case frame.Kind == wire.Progress:
			link.Reporter.Progress(string(frame.Payload))
		case receive != nil:
			return receive(frame)
		}
		return nil
	}
	out, err = op.Call(ctx, stream, api.Request[In]{Host: link.Host, Slug: link.Slug, Args: args}, exchange)
	switch _, refused := errors.AsType[*problem.Error](err); {
	case wire.IsBroken(err) && link.Server != nil:
		err = link.Server.lost(err)
	case wire.IsBroken(err):
		err = problem.Wrap(err, "the supervisor went away", "Run the command again. Its log is "+link.Paths.Log()+".")
	case refused && link.Server != nil:
		err = link.Server.Blame(err)
	}
	return out, err
}

// PackFrom returns a function that writes git objects from one of the forge's repositories.
func (link Link) PackFrom(slug string) func(ctx context.Context, want string, haves []string, w io.Writer) error {
	return func(ctx context.Context, want string, haves []string, w io.Writer) error {
		return link.HeadsFrom(slug)(ctx, []string{want}, haves, w)
	}
}

// HeadsFrom is PackFrom for several commits in one pack.
func (link Link) HeadsFrom(slug string) func(ctx context.Context, wants, haves []string, w io.Writer) error {
	return func(ctx context.Context, wants, haves []string, w io.Writer) error {
		request := api.PackRequest{Slug: slug, Want: wants[0], More: wants[1:], Haves: haves}
		_, err := Converse(ctx, link, api.Pack, request, nil, CopyTo(w))
		return err
	}
}

// CopyTo returns a receiver for Converse that writes each frame to w.
func CopyTo(w io.Writer) func(wire.Frame) error {
	return func(frame wire.Frame) error {
		_, err := w.Write(frame.Payload)
		return err
	}
}

// PagesOf returns the forge's pages, as the supervisor at the end of the current link serves them.
func PagesOf(current func() Link) http.Handler {
	dial := func(dialling context.Context, _, _ string) (net.Conn, error) {
		link := current()
		if err := link.Server.Reconnect(dialling, link.Reporter); err != nil {
			return nil, err
		}
		near, far := net.Pipe()
		go func() {
			// The connection is kept for later requests, so it outlives the one that it was dialled for.
			feed := func(_ context.Context, conn *wire.Conn) error { return conn.SendStream(far) }
			_, _ = Converse(context.WithoutCancel(dialling), link, api.Pages, wire.None{}, feed, CopyTo(far))
			_ = far.Close()
		}()
		return near, nil
	}
	return &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: dial, DisableCompression: true, MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute},
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "server" },
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			relay.Notice(w, r, http.StatusBadGateway, "the supervisor does not answer: "+err.Error(), "Reload this page, or run `forge open`.")
		},
	}
}

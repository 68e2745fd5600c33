// Package gateway is the only way out of a sandbox. It has one door to the forge and one to the model.
//
// A session's identity is the tunnel that a request arrives on, so there is no token to steal. Each request
// upstream is built afresh from what was checked, and carries none of the sandbox's headers unless they are listed.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"forge/pkg/internal/gitea"
	"forge/pkg/internal/guestapi"
)

// maxLogged keeps an agent from filling the disk with refusals.
const maxLogged = 200

// Session is what one sandbox may reach. An empty field allows nothing.
type Session struct {
	Name string
	// Base is the user's branch that the session started from, and Commit its tip then.
	Base   string
	Commit string
	// Local is the user's own name for Base. As a PR's base it means Base.
	Local string
	// Repository returns the session's repository, starting the forge if it must.
	Repository func(context.Context) (*gitea.Repository, error)
	// PageURL turns the path of a page into the link that the user would follow.
	PageURL func(path string) string
	// Changed is called after the session pushes, or edits an item.
	Changed func(ctx context.Context, repo *gitea.Repository, session string)

	Model     string
	OllamaURL string
	Ollama    http.RoundTripper
}

// Gateway serves one session.
type Gateway struct {
	session Session
	log     *slog.Logger
	logged  atomic.Int64

	// modelOpen ends when the model's door closes.
	modelOpen  context.Context
	closeModel context.CancelFunc
	// These bound how many requests are held in memory. A slow model must not hold up git.
	prompts, fetches turns

	offering sync.Mutex
	offered  map[string]bool
}

// New returns the session's gateway.
func New(session Session, log *slog.Logger) *Gateway {
	g := &Gateway{session: session, log: log.With("session", session.Name), prompts: make(turns, maxHeldBodies), fetches: make(turns, maxHeldBodies)}
	g.modelOpen, g.closeModel = context.WithCancel(context.Background())
	return g
}

// CloseModel refuses the model from now on, and cancels the requests that are under way.
func (g *Gateway) CloseModel() { g.closeModel() }

// Serve answers a tunnel's streams until it ends.
func (g *Gateway) Serve(streams net.Listener) {
	server := &http.Server{
		Handler:           g.routes(),
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	_ = server.Serve(streams)
}

func (g *Gateway) routes() http.Handler {
	mux := http.NewServeMux()
	forge := func(pattern string, handler func(http.ResponseWriter, *http.Request, *gitea.Repository) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			repo, err := g.session.Repository(r.Context())
			if err == nil {
				err = handler(w, r, repo)
			}
			if err != nil {
				refusal := g.record(r, err)
				http.Error(w, refusal.Error(), refusal.status)
			}
		})
	}
	forge("GET "+guestapi.RepositoryPath+"/info/refs", g.advertise)
	forge("POST "+guestapi.RepositoryPath+"/git-upload-pack", g.fetch)
	forge("POST "+guestapi.RepositoryPath+"/git-receive-pack", g.push)
	forge("GET "+guestapi.ItemsPath, g.listItems)
	forge("POST "+guestapi.ItemsPath, g.createItem)
	forge("GET "+guestapi.ItemsPath+"/{number}", g.viewItem)
	forge("PATCH "+guestapi.ItemsPath+"/{number}", g.editItem)
	forge("POST "+guestapi.ItemsPath+"/{number}/comments", g.comment)
	for _, path := range inferenceRoutes() {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			if err := g.infer(w, r, path); err != nil {
				g.record(r, err).writeJSON(w)
			}
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refusal := refuse("route", "the sandbox reaches only its repository and its model's inference routes", "Work with what is in the sandbox.")
		if r.URL.Path == "/v1/messages/count_tokens" {
			refusal.status = http.StatusNotFound // As Ollama answers, so that clients count for themselves.
		}
		g.record(r, refusal).writeJSON(w)
	})
	return mux
}

// record logs why a request failed, and returns what to tell the agent.
func (g *Gateway) record(r *http.Request, err error) *refusal {
	decision, refused := errors.AsType[*refusal](err)
	if !refused {
		decision = &refusal{rule: "upstream", reason: err.Error(), remedy: "Try again.", status: http.StatusBadGateway}
	}
	if g.logged.Add(1) <= maxLogged {
		g.log.Info("refused", "request", fmt.Sprintf("%.10s %.200s", r.Method, r.URL.Path), "rule", decision.rule, "reason", fmt.Sprintf("%.300s", decision.reason))
	}
	return decision
}

type turns chan struct{}

// take waits for a turn to read a request into memory.
func (t turns) take(ctx context.Context) (release func(), err error) {
	select {
	case t <- struct{}{}:
		return func() { <-t }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// stream copies a reply as it arrives.
func stream(w http.ResponseWriter, reply io.Reader) {
	control := http.NewResponseController(w)
	for chunk := make([]byte, 32<<10); ; {
		n, err := reply.Read(chunk)
		if _, writeErr := w.Write(chunk[:n]); writeErr != nil || errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			panic(http.ErrAbortHandler) // The client must not take a part for the whole.
		}
		_ = control.Flush()
	}
}

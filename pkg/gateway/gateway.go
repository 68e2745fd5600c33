// Package gateway is the only way out of a sandbox. It has doors to the forge, to the model, and to what the user grants.
//
// A session's identity is the tunnel that a request arrives on, so there is no token to steal. Each request
// upstream is built afresh from what was checked, and carries none of the sandbox's headers unless they are listed.
package gateway

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/gateway/dialect"
	"forge/pkg/gateway/egress"
	"forge/pkg/gateway/refusal"
	"forge/pkg/gateway/turns"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

const (
	maxForgeRequests = 4
	stallTimeout     = 30 * time.Second
)

// Session is what one sandbox may reach. An empty field allows nothing.
type Session struct {
	Name string
	// Base is the user's branch that the session started from, and Commit its tip then.
	Base   string
	Commit string
	// Local is the user's own name for Base. As a PR's base it means Base.
	Local string
	// UserBranches returns those of the user's that the session may fetch.
	UserBranches func(*gitea.Repository) (UserBranches, error)
	// Repository returns the session's repository, starting the forge if it must.
	Repository func(context.Context) (*gitea.Repository, error)
	// LFS returns the repository whose git-lfs content the sandbox may read. A check has this too.
	LFS func(context.Context) (*gitea.Repository, error)
	// PageURL turns the path of a page into the link that the user would follow.
	PageURL func(path string) string
	// Changed is called after the session pushes, or edits an item.
	Changed func(ctx context.Context, repo *gitea.Repository, session string)

	// Opened is called after the session opens an item.
	Opened func(number int64)
	// Plan refuses every push but a checkpoint.
	Plan bool
	// OnePR refuses a PR while the session has one open.
	OnePR bool
	// Apart, if set, keeps other sessions' work from this one, and this one's from them.
	Apart model.Apart
	// Reviews is the one item that a reviewing session may comment on. Label then heads each of its comments.
	Reviews  int64
	Label    string
	Listener Listener
	// Asking, if set, is told of each request for a reply, and returns the function that is told its outcome.
	Asking func(dialect.Outline) func(Outcome)

	Model  Model
	GitHub GitHub
	Egress *egress.Session
	Budget *Meter
	Record func(model.Event)
	// Ready fails while what the session does cannot be recorded or counted. Only checkpoints pass then.
	Ready func() error
}

// Gateway serves one session.
type Gateway struct {
	session Session
	// Egress is nil if the session has no such door.
	Egress *egress.Door

	// recording guards tallies and leftOut. It is also held while Record masks secrets, so that a session takes one core at most.
	recording sync.Mutex
	tallies   map[tallyKey]*tally
	leftOut   map[string]bool

	// modelOpen ends when the model's door closes.
	modelOpen  context.Context
	closeModel context.CancelFunc
	// These bound how many requests are held in memory. A slow model must not hold up git.
	prompts, forgeTurns, listings, attaching turns.Limit

	carriers carrierList
	density  density
	// saidFull is set from a reply that tells Codex to compact until its next turn.
	saidFull atomic.Bool

	// offered has the ids that the session was last shown, which alone it may fetch. offering guards it.
	offering sync.Mutex
	offered  map[string]bool
}

// New returns the session's gateway.
func New(session Session) *Gateway {
	g := &Gateway{
		session: session, tallies: map[tallyKey]*tally{}, leftOut: map[string]bool{},
		prompts: turns.New(maxHeldBodies), forgeTurns: turns.New(maxForgeRequests), listings: turns.New(1), attaching: turns.New(1),
	}
	g.modelOpen, g.closeModel = context.WithCancel(context.Background())
	if session.Egress != nil {
		g.Egress = egress.New(g.modelOpen, *session.Egress, egress.Recorder{Every: g.recordAllowed, Sample: g.recordSampled, Closed: g.notReady})
	}
	return g
}

// CloseModel refuses the model and the internet from now on, and cancels the requests that are under way.
func (g *Gateway) CloseModel() { g.closeModel() }

// Serve answers a tunnel's streams until it ends.
func (g *Gateway) Serve(streams net.Listener) {
	server := &http.Server{
		Handler:           problem.GuardHTTP(g.routes()),
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	_ = server.Serve(streams)
}

type forgeHandler func(http.ResponseWriter, *http.Request, *gitea.Repository) error

func (g *Gateway) routes() http.Handler {
	mux := http.NewServeMux()
	for _, path := range []string{guestapi.RepositoryPath, guestapi.CheckpointsPath} {
		mux.Handle("GET "+path+"/info/refs", g.forgeRoute(model.EventFetch, g.advertise))
		mux.Handle("POST "+path+"/git-upload-pack", g.forgeRoute(model.EventFetch, g.fetch))
		mux.Handle("POST "+path+"/git-receive-pack", g.forgeRoute(model.EventPush, g.push))
	}
	mux.HandleFunc("GET "+guestapi.RepositoryPath+"/lfs/{oid}/{n}", func(w http.ResponseWriter, r *http.Request) {
		if err := g.sendLFS(w, r); err != nil {
			g.denyInText(w, r, model.EventFetch, err)
		}
	})
	g.itemRoutes(mux)
	if g.session.Listener != nil {
		mux.HandleFunc("POST "+guestapi.MessagesPath, g.messages)
	}
	for _, path := range g.session.Model.routes() {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			if err := g.infer(w, r, path); err != nil {
				writeRefusal(w, path, g.deny(model.EventModel, path, err))
			}
		})
	}
	mux.HandleFunc("/", g.refuseRoute)
	own := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch refused := g.notReady(); {
		case refused == nil, strings.HasPrefix(r.URL.Path, guestapi.CheckpointsPath+"/"):
			mux.ServeHTTP(w, r)
		case slices.Contains(g.session.Model.routes(), r.URL.Path):
			writeRefusal(w, r.URL.Path, refused)
		default:
			http.Error(w, refused.Error(), refused.Status)
		}
	})
	if g.Egress != nil {
		return g.Egress.Handler(own)
	}
	return own
}

// notReady returns the answer to every request while Ready fails, and otherwise nil.
func (g *Gateway) notReady() *refusal.Refusal {
	if err := g.session.Ready(); err != nil {
		const remedy = "Try again later. If the disk that has forge's state is full, the user must make room."
		return refusal.New("audit", err.Error(), remedy).WithStatus(http.StatusServiceUnavailable)
	}
	return nil
}

// forgeRoute records refusals, under kind, and reads. A handler that changes something must record that itself.
func (g *Gateway) forgeRoute(kind string, handler forgeHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := g.onForge(w, r, handler); err != nil {
			g.denyInText(w, r, kind, err)
		} else if kind == model.EventRead {
			g.recordSampled(model.Event{Kind: kind, Verdict: model.Allow, Target: r.URL.Path})
		}
	}
}

// onForge keeps one session from taking all of the forge's time.
func (g *Gateway) onForge(w http.ResponseWriter, r *http.Request, handler forgeHandler) error {
	if g.session.Repository == nil {
		return refusal.New("check", "a check does not reach the forge", "Work with the commits that are checked out.")
	}
	release, err := g.forgeTurns.Take(r.Context())
	if err != nil {
		return err
	}
	defer release()
	repo, err := g.session.Repository(r.Context())
	if err != nil {
		return err
	}
	return handler(w, r, repo)
}

func (g *Gateway) refuseRoute(w http.ResponseWriter, r *http.Request) {
	refused := refusal.New("route", "the sandbox reaches only its repository and its model's inference routes", "Work with what is in the sandbox.")
	if r.URL.Path == countTokens || r.Method == http.MethodHead {
		// Every client asks these to see what is there. Ollama's own answer makes them do without.
		refused.Status = http.StatusNotFound
	} else {
		refused = g.deny(model.EventRoute, r.Method+" "+r.URL.Path, refused)
	}
	writeRefusal(w, r.URL.Path, refused)
}

// Package page is what forge adds to Gitea's pages: the home page, the panel on an item, and the verdicts in lists.
// It runs on the workstation, because the warnings and a revision need the user's repository.
package page

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"

	"forge/pkg/supervisor/relay"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

// Workstation is what the page needs of the user's side. folder is where the supervisor says that a repository is.
type Workstation interface {
	// Link is the way to the supervisor that the latest `forge open` has used.
	Link() control.Link
	Repository(ctx context.Context, slug, folder string) (*workspace.Repository, error)
	// Revise queues a job on an item, and returns what the command said. message may be empty.
	Revise(ctx context.Context, slug, folder string, id int64, message string) (string, error)
}

// Pages serves one page server's browsers.
type Pages struct {
	user Workstation
	live *liveOverview
	// instance tells a tab that it was loaded from an earlier page server.
	instance string

	// mu guards the findings of the last item that was shown, which its next tab needs again.
	mu       sync.Mutex
	lastKey  string
	findings *findings
}

// New returns pages that follow the supervisor until ctx ends.
func New(ctx context.Context, user Workstation) *Pages {
	return &Pages{user: user, live: &liveOverview{open: ctx, link: user.Link}, instance: rand.Text()}
}

// Content is for the relay.
func (p *Pages) Content() relay.Content {
	own := http.NewServeMux()
	own.HandleFunc("GET /{$}", p.serveHome)
	own.HandleFunc("GET "+relay.OwnPrefix+"home", p.serveHomeAgain)
	own.HandleFunc("GET "+relay.OwnPrefix+"events", p.serveEvents)
	own.HandleFunc("GET "+relay.OwnPrefix+"standings/{repo}", p.serveStandings)
	own.HandleFunc("GET "+relay.OwnPrefix+"items/{repo}/{number}", p.serveState)
	own.HandleFunc("POST "+relay.OwnPrefix+"items/{repo}/{number}/revision", p.serveRevision)
	own.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		relay.Notice(w, r, http.StatusNotFound, "there is no such page", "")
	})
	return relay.Content{Forge: control.PagesOf(p.user.Link), Own: own, Fill: p.filler, InUse: p.live.inUse}
}

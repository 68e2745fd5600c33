package gateway

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"forge/pkg/gitea"
	"forge/pkg/model"
)

// carriersAge is how long one listing serves. A checkout asks about each file that it lacks, which can be thousands.
const carriersAge = 2 * time.Second

// carrierList remembers a repository's carriers of git-lfs content.
type carrierList struct {
	mu     sync.Mutex
	byOID  map[string][]string
	listed time.Time
}

func (c *carrierList) of(ctx context.Context, forge gitea.Actor, oid string) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.listed) > carriersAge {
		byOID, err := forge.Carriers(ctx)
		if err != nil {
			return nil, err
		}
		c.byOID, c.listed = byOID, time.Now()
	}
	return c.byOID[oid], nil
}

func (c *carrierList) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed = time.Time{}
}

// sendLFS sends the pack of the nth carrier of some content, whichever session of the repository has pushed it.
// No route lists the carriers, so a sandbox gets only content whose SHA-256 it knows.
func (g *Gateway) sendLFS(w http.ResponseWriter, r *http.Request) error {
	n, err := strconv.ParseUint(r.PathValue("n"), 10, 16)
	if err != nil || g.session.LFS == nil {
		http.NotFound(w, r)
		return nil
	}
	release, err := g.forgeTurns.Take(r.Context())
	if err != nil {
		return err
	}
	defer release()
	repo, err := g.session.LFS(r.Context())
	if err != nil {
		return err
	}
	commits, err := g.carriers.of(r.Context(), repo.AsAgent(), r.PathValue("oid"))
	if len(commits) > 0 && g.session.isApart() {
		commits, err = g.session.ownCarriers(r.Context(), repo.AsAgent(), r.PathValue("oid"))
	}
	if err != nil {
		return err
	}
	if int(n) >= len(commits) {
		http.NotFound(w, r)
		return nil
	}
	pack, err := repo.AsAgent().Pack(r.Context(), commits[n], nil)
	if err != nil {
		return err
	}
	defer func() { _ = pack.Close() }()
	g.recordSampled(model.Event{Kind: model.EventFetch, Verdict: model.Allow, Target: "git-lfs " + r.PathValue("oid")})
	g.stream(w, pack)
	return nil
}

package gateway

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"forge/pkg/internal/gitea"
	"forge/pkg/internal/gitwire"
	"forge/pkg/internal/store"
)

const (
	maxFetchRequest = 4 * units.MiB
	maxPush         = 2 * units.GiB
)

// pushCapabilities leaves out push options, by which a pusher can change a repository's settings.
func pushCapabilities(offered []string) []string {
	return gitwire.Only(offered, "report-status", "delete-refs", "side-band-64k", "quiet", "atomic", "ofs-delta", "object-format")
}

func fetchCapabilities(offered []string) []string {
	return gitwire.Only(offered, "multi_ack", "multi_ack_detailed", "no-done", "thin-pack", "side-band", "side-band-64k", "ofs-delta",
		"shallow", "deepen-since", "deepen-relative", "no-progress", "include-tag", "symref", "object-format")
}

// advertise always speaks version 0 of git's protocol. In version 2 a client may ask for any object by its id.
func (g *Gateway) advertise(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	service := gitwire.Service(r.URL.Query().Get("service"))
	if service != gitwire.UploadPack && service != gitwire.ReceivePack {
		return malformed("only git's smart protocol is served", "Use `git fetch` or `git push`.")
	}
	offer, err := g.offer(r.Context(), repo, service)
	if err != nil {
		return err
	}
	if service == gitwire.UploadPack {
		offer.Capabilities = fetchCapabilities(offer.Capabilities)
	} else {
		offer.Capabilities = pushCapabilities(offer.Capabilities)
		// Once the user's branch has moved on, git would know none of the tips, and send the whole history.
		offer.Refs = append(offer.Refs, gitwire.Ref{Name: ".have", ID: g.session.Commit})
	}
	w.Header().Set("Content-Type", "application/x-"+string(service)+"-advertisement")
	_, _ = w.Write(offer.Encode(service))
	return nil
}

// offer returns the refs that the session may see, and remembers their ids as the ones that it may fetch.
func (g *Gateway) offer(ctx context.Context, repo *gitea.Repository, service gitwire.Service) (gitwire.Advertisement, error) {
	offer, err := repo.AsAgent().Advertisement(ctx, service)
	if err != nil {
		return offer, err
	}
	offer.Refs = slices.DeleteFunc(offer.Refs, func(ref gitwire.Ref) bool { return !visible(g.session.Name, ref.Name) })
	offered := map[string]bool{}
	for _, ref := range offer.Refs {
		offered[ref.ID] = true
	}
	g.offering.Lock()
	defer g.offering.Unlock()
	g.offered = offered
	return offer, nil
}

func (g *Gateway) wasOffered(ids []string) bool {
	g.offering.Lock()
	defer g.offering.Unlock()
	return !slices.ContainsFunc(ids, func(id string) bool { return !g.offered[id] })
}

func (g *Gateway) fetch(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	reply, err := g.forwardFetch(w, r, repo)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Close() }()
	w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
	stream(w, reply)
	return nil
}

func (g *Gateway) forwardFetch(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) (io.ReadCloser, error) {
	release, err := g.fetches.take(r.Context())
	if err != nil {
		return nil, err
	}
	defer release()
	body, err := decompressed(r)
	var request *gitwire.Fetch
	if err == nil {
		request, err = gitwire.ReadFetch(http.MaxBytesReader(w, body, maxFetchRequest))
	}
	if err != nil {
		return nil, malformed("this fetch cannot be read: "+err.Error(), "Use a plain `git fetch`.")
	}
	if !g.wasOffered(request.Wants) {
		// A restarted supervisor does not remember what it offered.
		if _, err := g.offer(r.Context(), repo, gitwire.UploadPack); err != nil {
			return nil, err
		}
		if !g.wasOffered(request.Wants) {
			return nil, refuse("fetch", "that object was not offered to this session", "Fetch a branch by its name.")
		}
	}
	return repo.AsAgent().Serve(r.Context(), gitwire.UploadPack, bytes.NewReader(request.Encode()))
}

func decompressed(r *http.Request) (io.ReadCloser, error) {
	if r.Header.Get("Content-Encoding") == "gzip" {
		return gzip.NewReader(r.Body)
	}
	return r.Body, nil
}

func (g *Gateway) push(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	body := http.MaxBytesReader(w, r.Body, maxPush)
	push, err := gitwire.ReadPush(body)
	if err != nil {
		return malformed("this push cannot be taken: "+err.Error(), fmt.Sprintf("Push up to %d branches at once, from a full clone.", gitwire.MaxUpdates))
	}
	if len(push.Updates) == 0 {
		w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
		return nil
	}
	push.Capabilities = pushCapabilities(push.Capabilities)
	refused, err := g.checkPush(r.Context(), repo, push)
	if err != nil {
		return err
	}
	var reply io.ReadCloser
	if len(refused) > 0 {
		// Git reads no reply until it has sent its whole pack.
		_, _ = io.Copy(io.Discard, body)
		reply = io.NopCloser(bytes.NewReader(push.Rejection(func(update gitwire.Update) string {
			return g.record(r, cmp.Or(refused[update.Ref], refuse("ref-batch", "another ref of this push was refused", "Push this one alone."))).Error()
		})))
	} else {
		// The forge may answer while the pack is still arriving.
		_ = http.NewResponseController(w).EnableFullDuplex()
		// A push that is cut off after its refs have moved would leave the forge's own records behind them.
		ctx := context.WithoutCancel(r.Context())
		defer g.session.Changed(ctx, repo, g.session.Name)
		if reply, err = repo.AsAgent().Serve(ctx, gitwire.ReceivePack, io.MultiReader(bytes.NewReader(push.Encode()), body)); err != nil {
			return err
		}
	}
	defer func() { _ = reply.Close() }()
	w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
	stream(w, reply)
	_, _ = io.Copy(io.Discard, reply)
	return nil
}

// checkPush returns the refusals by ref. If there are none, the new branches are the session's from now on.
func (g *Gateway) checkPush(ctx context.Context, repo *gitea.Repository, push gitwire.Push) (map[string]*refusal, error) {
	current, err := repo.AsAgent().Refs(ctx)
	if err != nil {
		return nil, err
	}
	refused := map[string]*refusal{}
	var unclaimed []string
	for _, update := range push.Updates {
		state := refState{exists: current.ID(update.Ref) != gitwire.ZeroID}
		if branch, isBranch := strings.CutPrefix(update.Ref, gitwire.BranchPrefix); isBranch {
			if state.claim, err = repo.Branch(branch); err != nil {
				return nil, err
			}
			if state.claim.Name == "" {
				unclaimed = append(unclaimed, branch)
			}
		}
		if refusal := checkUpdate(g.session.Name, update, state); refusal != nil {
			refused[update.Ref] = refusal
		}
	}
	if len(refused) > 0 || len(unclaimed) == 0 {
		return refused, nil
	}
	return g.claim(repo, unclaimed)
}

func (g *Gateway) claim(repo *gitea.Repository, branches []string) (map[string]*refusal, error) {
	owned, err := repo.Branches(g.session.Name)
	if err != nil {
		return nil, err
	}
	for _, branch := range branches {
		ref := gitwire.BranchPrefix + branch
		if len(owned)+len(branches) > maxBranches {
			return map[string]*refusal{ref: refuse("ref-count", fmt.Sprintf("a session has at most %d branches", maxBranches), "Use one that it has.")}, nil
		}
		if claimed, err := repo.ClaimBranch(store.Branch{Name: branch, Session: g.session.Name}); !claimed {
			return map[string]*refusal{ref: refuse("ref-owner", "this name clashes with another branch", "Choose another name.")}, err
		}
	}
	return nil, nil
}

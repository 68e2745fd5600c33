package gateway

import (
	"bytes"
	"compress/gzip"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"forge/pkg/api/guestapi"
	"forge/pkg/gateway/refusal"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

const maxFetchRequest = 4 * units.MiB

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
		if !strings.HasPrefix(r.URL.Path, guestapi.CheckpointsPath) {
			// Git would leave out what a checkpoint has carried, and the budget would never see it.
			offer.Refs = slices.DeleteFunc(offer.Refs, func(ref gitwire.Ref) bool { return strings.HasPrefix(ref.Name, CheckpointPrefix(g.session.Name)) })
		}
		// Once the user's branch has moved on, git would know none of the tips, and send the whole history.
		offer.Refs = append(offer.Refs, gitwire.Ref{Name: ".have", ID: g.session.Commit})
	}
	w.Header().Set("Content-Type", "application/x-"+string(service)+"-advertisement")
	_, _ = w.Write(offer.Encode(service)) //nolint:gosec // This is git's protocol, and no page.
	return nil
}

// offer returns the refs that the session may see, and remembers their ids as the ones that it may fetch.
func (g *Gateway) offer(ctx context.Context, repo *gitea.Repository, service gitwire.Service) (gitwire.Advertisement, error) {
	offer, err := repo.AsAgent().Advertisement(ctx, service)
	if err != nil {
		return offer, err
	}
	offer.Refs = slices.DeleteFunc(offer.Refs, func(ref gitwire.Ref) bool { return !visible(g.session.Name, ref.Name) })
	if g.session.isApart() {
		if offer.Refs, err = g.refsApart(repo, offer.Refs); err != nil {
			return offer, err
		}
	}
	// A push is told of all that is left, so that it sends none of it again.
	if service != gitwire.UploadPack {
		return offer, nil
	}
	if offer, err = g.withUserBranches(repo, offer); err != nil {
		return offer, err
	}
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
	request, err := readFetch(w, r)
	if err != nil {
		return malformed("this fetch cannot be read: "+err.Error(), "Use a plain `git fetch`.")
	}
	if !g.wasOffered(request.Wants) {
		// A restarted supervisor does not remember what it offered.
		if _, err := g.offer(r.Context(), repo, gitwire.UploadPack); err != nil {
			return err
		}
		if !g.wasOffered(request.Wants) {
			return refusal.New("fetch", "that object was not offered to this session", "Fetch a branch by its name.")
		}
	}
	g.recordSampled(model.Event{Kind: model.EventFetch, Verdict: model.Allow, Target: strings.Join(request.Wants[:min(len(request.Wants), 3)], " ")})
	reply, err := repo.AsAgent().Serve(r.Context(), gitwire.UploadPack, bytes.NewReader(request.Encode()))
	if err != nil {
		return err
	}
	defer func() { _ = reply.Close() }()
	w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
	g.stream(w, reply)
	return nil
}

func readFetch(w http.ResponseWriter, r *http.Request) (_ *gitwire.Fetch, err error) {
	body := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	return gitwire.ReadFetch(http.MaxBytesReader(w, body, maxFetchRequest))
}

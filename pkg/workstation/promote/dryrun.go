package promote

import (
	"context"
	"encoding/json"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/github"
)

// memory is what a dry run has read. It changes nothing, so one reading serves all of its items.
// A real run reads afresh for each, since the one before has changed both the forge and GitHub.
type memory struct {
	details map[int64]api.ItemDetails
	heads   map[github.Repo]map[string]string
	signer  *string
}

// list returns every item. A dry run also gets the details and the commits of those that wait.
func (r *Run) list(ctx context.Context) ([]api.Item, error) {
	if !r.DryRun {
		return control.Call(ctx, r.Link, api.List, wire.None{})
	}
	r.memory.details = map[int64]api.ItemDetails{}
	var last api.ItemDetails
	items, err := control.Converse(ctx, r.Link, api.Survey, wire.None{}, nil, func(frame wire.Frame) error {
		var details api.ItemDetails
		err := json.Unmarshal(frame.Payload, &details)
		// These grow with the repository's past, and are the same for each item.
		if details.Slug == last.Slug {
			details.Promotions, details.Origins = last.Promotions, last.Origins
		}
		if r.Kind == "" || details.Kind == r.Kind {
			r.memory.details[details.ID], last = details, details
		}
		return err
	})
	if err == nil {
		r.receiveAll(ctx)
	}
	return items, err
}

// receiveAll brings the PRs of each base in one pack. If that fails, each PR is fetched in its turn, and fails by itself.
func (r *Run) receiveAll(ctx context.Context) {
	type base struct{ slug, commit string }
	heads := map[base][]string{}
	for _, details := range r.memory.details {
		if on := (base{details.Slug, details.BaseID}); details.Kind == model.PullRequest {
			heads[on] = append(heads[on], details.HeadID)
		}
	}
	for on, commits := range heads {
		_ = r.scratch.ReceiveAll(ctx, r.Link.HeadsFrom(on.slug), commits, on.commit)
	}
}

func (r *Run) examine(ctx context.Context, id int64) (api.ItemDetails, error) {
	if details, known := r.memory.details[id]; known {
		return details, nil
	}
	return control.Call(ctx, r.Link, api.Examine, id)
}

// heads returns the branches of a repository on GitHub, which the caller must not change.
func (r *Run) heads(ctx context.Context, remote github.Remote) (map[string]string, error) {
	if heads, known := r.memory.heads[remote.Repo]; known {
		return heads, nil
	}
	heads, err := remote.Heads(ctx, r.scratch.Transport)
	if err == nil && r.DryRun {
		r.memory.heads[remote.Repo] = heads
	}
	return heads, err
}

func (r *Run) signer(ctx context.Context) (string, error) {
	if r.memory.signer != nil {
		return *r.memory.signer, nil
	}
	signer, err := r.Repo.Signer(ctx)
	if err == nil && r.DryRun {
		r.memory.signer = &signer
	}
	return signer, err
}

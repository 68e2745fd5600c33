package gitea

import (
	"context"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

// MissingBranchError means that a PR's branch or its base is no longer in the forge.
type MissingBranchError struct{ Name string }

func (e MissingBranchError) Error() string { return "the forge no longer has the branch " + e.Name }

// Reopen opens a closed item again. A PR then has what its branch holds now. It can be repeated.
// The API would reopen a PR that has no branch, or whose branches have another open PR. This refuses both.
func (r *Repository) Reopen(ctx context.Context, item model.Item) error {
	a := r.AsOwner()
	if item.Kind != model.PullRequest {
		return a.setOpen(ctx, item)
	}
	pullRef := PullRef(item.Number)
	refs, err := a.RefsUnder(ctx, gitwire.BranchPrefix+item.Head, gitwire.BranchPrefix+item.Base, pullRef)
	if err != nil {
		return err
	}
	for _, name := range []string{item.Head, item.Base} {
		if refs.ID(gitwire.BranchPrefix+name) == gitwire.ZeroID {
			return MissingBranchError{name}
		}
	}
	if item.State != model.Open {
		other, err := a.OpenPull(ctx, item.Head, item.Base)
		if err != nil {
			return err
		}
		if other != 0 && other != item.Number {
			return ErrDuplicate
		}
	}
	if err := a.setOpen(ctx, item); err != nil {
		return err
	}
	item.HeadID = refs.ID(gitwire.BranchPrefix + item.Head)
	if item.HeadID == refs.ID(pullRef) {
		return nil
	}
	// The page draws the diff from the PR's own ref, which only a push moves. One that changes nothing will do,
	// unless it is the owner's, which the bundled forge's hook does not pass on.
	return r.AsAgent().Advance(ctx, item, item.HeadID)
}

func (a Actor) setOpen(ctx context.Context, item model.Item) error {
	if item.State == model.Open {
		return nil
	}
	_, _, err := a.api(ctx).EditIssue(Owner, a.slug, item.Number, sdk.EditIssueOption{State: new(sdk.StateOpen)})
	return err
}

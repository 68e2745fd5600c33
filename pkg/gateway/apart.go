package gateway

import (
	"context"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/gateway/refusal"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// This file has what is kept from a session that is apart from the others. The rest of the gateway asks here.

func (s Session) isApart() bool { return s.Apart != "" }

// checkUsesItems refuses a run for `forge eval` every PR and issue. GitHub's count, because they may hold the answer.
func (s Session) checkUsesItems() error {
	if !s.isApart() || s.Apart == model.ApartAsAttempt {
		return nil
	}
	return refusal.New("apart", "this session reads and writes no PR or issue", "Leave your changes in the checkout.")
}

// checkWritesTo refuses an attempt every issue, because a later attempt would read it.
func (s Session) checkWritesTo(kind model.ItemKind) error {
	if !s.isApart() || kind == model.PullRequest {
		return nil
	}
	return refusal.New("apart", "this session writes only to a PR of its own",
		"Say it in your PR, with `gh pr create` or `gh pr comment`.")
}

// hides reports whether an item must seem not to exist.
func (s Session) hides(repo *gitea.Repository, item model.Item) (bool, error) {
	if !s.isApart() || item.Kind != model.PullRequest || item.Number == s.Reviews {
		return false, nil
	}
	opener, err := repo.Opener(item.Number)
	return opener != s.Name, err
}

// hidesRemark reports whether a remark may be another session's. One that is apart writes none on an issue.
func (s Session) hidesRemark(item model.Item, remark guestapi.Remark) bool {
	return s.isApart() && item.Kind == model.Issue && remark.Author != gitea.Reviewer && remark.Author != gitea.Owner
}

func (s Session) withoutHidden(repo *gitea.Repository, items []model.Item) (shown []model.Item, err error) {
	for _, item := range items {
		if hidden, err := s.hides(repo, item); err != nil {
			return nil, err
		} else if !hidden {
			shown = append(shown, item)
		}
	}
	return shown, nil
}

// refsApart keeps the session's own refs, and the user's branches that it is shown.
// That holds for a push too: whoever knows a commit's id can push a child of it, and then fetch that.
func (g *Gateway) refsApart(repo *gitea.Repository, refs []gitwire.Ref) ([]gitwire.Ref, error) {
	own, err := repo.Branches(g.session.Name)
	if err != nil {
		return nil, err
	}
	users, err := g.userBranches(repo)
	kept := map[string]bool{}
	for _, branch := range own {
		kept[gitwire.BranchPrefix+branch.Name] = true
	}
	for _, branch := range users.Shown {
		kept[gitwire.BranchPrefix+branch.InForge] = true
	}
	return slices.DeleteFunc(refs, func(ref gitwire.Ref) bool {
		return !kept[ref.Name] && !strings.HasPrefix(ref.Name, CheckpointPrefix(g.session.Name))
	}), err
}

// ownCarriers leaves out those of other sessions. Nothing checks a carrier here, so it could hold any commit under any hash.
func (s Session) ownCarriers(ctx context.Context, forge gitea.Actor, oid string) ([]string, error) {
	own, err := forge.RefsUnder(ctx, CheckpointPrefix(s.Name)+"lfs/"+oid)
	return own.IDs(), err
}

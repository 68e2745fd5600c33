package session

import (
	"context"
	"errors"
	"fmt"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

var errNoHistory = problem.New("the session began without history (--no-history, or a shallow or partial clone), so its base cannot move",
	"Get the work with `forge checkout`, rebase it, and start a new session there.")

// Refresh brings the base of a session up to date, with the default branch and the tags, if the caller has the user's repository.
// A base that cannot move is no reason not to run, so the user is only told.
func (b *Bases) Refresh(ctx context.Context, caller Caller, from model.BaseCommit) error {
	if caller.Conn == nil {
		return nil
	}
	repo, err := b.services.Forge.Repository(ctx, from.ForgeSlug)
	if err != nil || repo.ID != from.RepositoryID {
		return nil //nolint:nilerr // the run itself says what has become of its repository
	}
	return b.update(ctx, caller, repo, from, caller.tellIfStuck)
}

func (c Caller) tellIfStuck(reason error) error {
	if !errors.Is(reason, errNoHistory) {
		c.Notice(reason.Error() + "\n" + problem.From(reason).Remedy)
	}
	return nil
}

func failIfStuck(reason error) error { return reason }

// update calls stuck, before it has changed anything, if the base cannot follow the user's branch. It ends if that fails.
func (b *Bases) update(ctx context.Context, caller Caller, repo *gitea.Repository, from model.BaseCommit, stuck func(error) error) error {
	standIns, err := repo.StandIns()
	if err != nil {
		return err
	}
	// Neither commit need be a stand-in there: a check begins from the agent's, and a PR can be merged in the forge's page.
	noHistory, err := b.services.Store.IsNoHistoryCopy(from.ForgeSlug)
	if err != nil {
		return err
	}
	if _, isStandIn := standIns[from.Commit]; isStandIn || noHistory {
		return stuck(errNoHistory)
	}
	base, err := repo.Branch(from.Base)
	if err != nil {
		return err
	}
	return b.importing(ctx, caller, repo, func(im *importer) error {
		if err := im.list(ctx, from.Base, im.state.Default); err != nil {
			return err
		}
		tip := im.tips[from.Base]
		if _, isStandIn := standIns[tip]; isStandIn {
			return stuck(errNoHistory)
		}
		refs, err := askRefs(ctx, caller, base.Local)
		if err != nil || refs == nil {
			return err
		}
		reason, err := im.follow(ctx, from.Base, refs.Branch)
		if err != nil {
			return err
		}
		if reason == nil {
			return im.importRest(ctx, from.Base, *refs)
		}
		if err := stuck(reason); err != nil {
			return err
		}
		return im.importRest(ctx, "", *refs)
	})
}

// follow advances a base that work stands on, or returns the reason why it cannot.
func (im *importer) follow(ctx context.Context, base string, branch api.BranchTips) (reason, err error) {
	tip := im.tips[base]
	if branch.Name == "" || tip == "" {
		return nil, nil
	}
	if len(branch.Tips) == 0 {
		im.caller.Notice("you have no branch " + branch.Name + " any more, so the base stays as it is")
		return nil, nil
	}
	switch advanced, err := im.advance(ctx, base, branch.Tips); {
	case errors.Is(err, errIncomplete):
		return problem.Wrap(err, "cannot send your branch "+branch.Name, "Fetch all of its history and files, then run `forge sync`."), nil
	case err != nil:
		return nil, err
	case advanced:
		if own := branch.Tips[0]; !own.Fetched && own.Commit != im.own[base] {
			im.caller.Notice("your branch " + branch.Name + " has diverged from its remote's, which the base follows.\n" +
				"To send your own commits, pull, then run `forge sync`. After an amend or a rebase, start a new session.")
		}
		return nil, nil
	}
	return problem.New(
		fmt.Sprintf("your branch %s was rewritten, or has diverged: it lacks commit %.8s of the base, which stays as it is", branch.Name, tip),
		"If that commit is on your remote, pull it. Otherwise get the work with `forge checkout`, rebase it, and start a new session there."), nil
}

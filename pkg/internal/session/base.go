package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/internal/control"
	"forge/pkg/internal/gitea"
	"forge/pkg/internal/gitwire"
	"forge/pkg/internal/problem"
	"forge/pkg/internal/store"
)

// enterForge puts the user's commit on a branch of theirs in the forge, and takes a name for the session's own.
func (s *live) enterForge(ctx context.Context, caller Caller, start control.Start) error {
	slug := s.snapshot().Slug
	if start.NoHistory {
		// Whoever knows a commit's id can reach it by pushing a child, so hiding refs would not keep history out.
		parent := slug
		slug += "-at-" + start.Commit[:10]
		if err := s.Store.AddAnnex(parent, slug); err != nil {
			return err
		}
	}
	repo, err := s.Forge.EnsureRepository(ctx, slug)
	if err != nil {
		return err
	}
	if start.Commit != start.Head {
		if err := repo.AddStandIn(start.Commit, start.Head); err != nil {
			return err
		}
	}
	branch, err := s.claimOwnBranch(repo)
	if err != nil {
		return err
	}
	if err := repo.Importing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer repo.Importing.Release(1)
	base, err := s.importBase(ctx, caller, repo, start)
	s.remember(func(record *store.Session) {
		record.ForgeSlug, record.RepositoryID, record.Branch, record.Base = slug, repo.ID, branch, base
	})
	return err
}

func (s *live) claimOwnBranch(repo *gitea.Repository) (string, error) {
	for _, name := range []string{"agent/" + s.name, "agent-" + s.name, "agent-" + s.name + "-" + rand.Text()} {
		if claimed, err := repo.ClaimBranch(store.Branch{Name: name, Session: s.name}); claimed || err != nil {
			return name, err
		}
	}
	return "", errors.New("no name is free for the session's branch")
}

// baseNames lists what the user's branch may be called in the forge. Its own name may be
// a session's branch, or be holding the history from before a rebase.
func baseNames(branch, commit string) []string {
	if branch == "" {
		return []string{"detached-" + commit[:7], "detached-" + rand.Text()}
	}
	if gitwire.Ambiguous(branch) {
		branch = "branch-" + branch
	}
	return []string{branch, branch + "-local", branch + "-" + commit[:7], "base-" + commit[:7], "base-" + rand.Text()}
}

func (s *live) importBase(ctx context.Context, caller Caller, repo *gitea.Repository, start control.Start) (string, error) {
	refs, err := repo.AsOwner().Refs(ctx)
	if err != nil {
		return "", err
	}
	for _, name := range baseNames(start.Branch, start.Commit) {
		update := gitwire.Update{Ref: gitwire.BranchPrefix + name, Old: refs.ID(gitwire.BranchPrefix + name), New: start.Commit}
		usable, err := repo.ClaimBranch(store.Branch{Name: name, Local: start.Branch})
		if usable && update.Old == update.New {
			return name, err
		}
		if usable && update.Old != gitwire.ZeroID {
			usable, err = s.mayMove(ctx, caller, repo, name, update.Old)
		}
		if err != nil {
			return "", err
		}
		if usable {
			return name, pushBase(ctx, caller, repo, refs, update)
		}
	}
	return "", errors.New("no name is free for your branch in the forge")
}

// mayMove allows a base to advance at any time, but to be rewritten only when no work stands on it.
// The PRs on a rewritten base would show the user's old commits as the agent's.
func (s *live) mayMove(ctx context.Context, caller Caller, repo *gitea.Repository, base, tip string) (bool, error) {
	if advances, err := caller.affirms(ctx, control.Need{Ancestor: tip}); advances || err != nil {
		return advances, err
	}
	if slices.ContainsFunc(s.holding(), func(other *live) bool {
		record := other.snapshot()
		return record.RepositoryID == repo.ID && record.Base == base && record.EndedAt.IsZero()
	}) {
		return false, nil
	}
	items, err := repo.AsOwner().Items(ctx)
	return !slices.ContainsFunc(items, func(item gitea.Item) bool { return item.State == gitea.Open && item.Base == base }), err
}

func pushBase(ctx context.Context, caller Caller, repo *gitea.Repository, refs gitwire.Advertisement, update gitwire.Update) error {
	const step = "copying your repository to the forge"
	caller.Progress(step)
	var need control.Need
	for _, ref := range refs.Refs {
		if strings.HasPrefix(ref.Name, gitwire.BranchPrefix) {
			need.Haves = append(need.Haves, ref.ID)
		}
	}
	if update.Old == gitwire.ZeroID {
		if err := repo.ProtectBranch(ctx, strings.TrimPrefix(update.Ref, gitwire.BranchPrefix)); err != nil {
			return fmt.Errorf("cannot protect your branch in the forge: %w", err)
		}
	}
	pack, err := caller.ask(ctx, need)
	if err != nil {
		return err
	}
	// A cancelled command ends the pack. Once that is whole, the forge must get to finish its records.
	if err := repo.AsOwner().Push(context.WithoutCancel(ctx), update, caller.counting(step, pack)); err != nil {
		return problem.Wrap(err, "the forge did not take your repository", "Check the engine's free disk, and run `git fsck` here.")
	}
	if len(need.Haves) == 0 {
		return repo.AwaitFirstPush(context.WithoutCancel(ctx))
	}
	return nil
}

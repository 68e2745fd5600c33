package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// enterForge makes sure of the session's commit in the forge, and takes a name for the session's own branch.
func (s *live) enterForge(ctx context.Context, caller Caller, start api.StartRequest) (err error) {
	standOn := func(on model.BaseCommit) {
		s.remember(func(record *model.Session) {
			record.ForgeSlug, record.RepositoryID, record.Base, record.Commit = on.ForgeSlug, on.RepositoryID, on.Base, on.Commit
		})
	}
	if start.From != nil {
		standOn(*start.From)
	} else if err := s.Import(ctx, caller, s.snapshot().Slug, start, standOn); err != nil {
		return err
	}
	repo, err := s.repository(ctx)
	if err != nil {
		return err
	}
	branch, err := s.claimOwnBranch(repo)
	s.remember(func(record *model.Session) { record.Branch = branch })
	return err
}

// Import puts the user's commit on a branch of theirs in the forge. No other import can move that branch until standOn has returned.
func (m *Manager) Import(ctx context.Context, caller Caller, slug string, start api.StartRequest, standOn func(model.BaseCommit)) error {
	if start.NoHistory {
		// Whoever knows a commit's id can reach it by pushing a child, so hiding refs would not keep history out.
		parent := slug
		slug += "-at-" + start.Commit[:10]
		if err := m.Store.AddAnnex(parent, slug); err != nil {
			return err
		}
	}
	repo, err := m.Forge.EnsureRepository(ctx, slug)
	if err != nil {
		return err
	}
	if start.Commit != start.Head {
		if err := repo.AddStandIn(start.Commit, start.Head); err != nil {
			return err
		}
	}
	if err := repo.Importing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer repo.Importing.Release(1)
	base, err := m.importBase(ctx, caller, repo, start)
	if err == nil {
		err = repo.AwaitFirstPush(context.WithoutCancel(ctx), base, start.Commit)
	}
	if err == nil {
		standOn(model.BaseCommit{ForgeSlug: slug, RepositoryID: repo.ID, Base: base, Commit: start.Commit})
	}
	return err
}

func (s *live) claimOwnBranch(repo *gitea.Repository) (string, error) {
	for _, name := range []string{"agent/" + s.name, "agent-" + s.name, "agent-" + s.name + "-" + rand.Text()} {
		if claimed, err := repo.ClaimBranch(model.Branch{Name: name, Session: s.name}); claimed || err != nil {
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

func (m *Manager) importBase(ctx context.Context, caller Caller, repo *gitea.Repository, start api.StartRequest) (string, error) {
	for _, name := range baseNames(start.Branch, start.Commit) {
		ref := gitwire.BranchPrefix + name
		refs, err := repo.AsOwner().RefsUnder(ctx, ref)
		if err != nil {
			return "", err
		}
		update := gitwire.Update{Ref: ref, Old: refs.ID(ref), New: start.Commit}
		usable, err := repo.ClaimBranch(model.Branch{Name: name, Local: start.Branch})
		if usable && update.Old == update.New {
			return name, err
		}
		if usable && update.Old != gitwire.ZeroID {
			usable, err = m.mayMove(ctx, caller, repo, name, update.Old)
		}
		if err != nil {
			return "", err
		}
		if usable {
			return name, pushBase(ctx, caller, repo, update)
		}
	}
	return "", errors.New("no name is free for your branch in the forge")
}

// mayMove allows a base to advance at any time, but to be rewritten only when no work stands on it.
// The PRs on a rewritten base would show the user's old commits as the agent's.
func (m *Manager) mayMove(ctx context.Context, caller Caller, repo *gitea.Repository, base, tip string) (bool, error) {
	if advances, err := api.AskDescends.Ask(ctx, caller.Conn, tip); advances || err != nil {
		return advances, err
	}
	if m.isPinned(repo.ID, base) || slices.ContainsFunc(m.holding(), func(other *live) bool {
		record := other.snapshot()
		return record.RepositoryID == repo.ID && record.Base == base && record.EndedAt.IsZero()
	}) {
		return false, nil
	}
	jobs, err := m.Store.ActiveJobs()
	if err != nil || slices.ContainsFunc(jobs, func(job model.Job) bool { return job.From.RepositoryID == repo.ID && job.From.Base == base }) {
		return false, err
	}
	inUse, err := repo.HasOpenPulls(ctx, base)
	return !inUse, err
}

func pushBase(ctx context.Context, caller Caller, repo *gitea.Repository, update gitwire.Update) error {
	const step = "copying your repository to the forge"
	caller.Progress(step)
	haves := []string{update.Old}
	if update.Old == gitwire.ZeroID {
		branches, err := repo.AsOwner().RefsUnder(ctx, gitwire.BranchPrefix)
		if err != nil {
			return err
		}
		haves = branches.IDs()
		if err := repo.ProtectBranch(ctx, strings.TrimPrefix(update.Ref, gitwire.BranchPrefix)); err != nil {
			return fmt.Errorf("cannot protect your branch in the forge: %w", err)
		}
	}
	pack, err := api.AskPack.Ask(ctx, caller.Conn, haves)
	if err != nil {
		return err
	}
	// A cancelled command ends the pack. Once that is whole, the forge must get to finish its records.
	if err := repo.AsOwner().Push(context.WithoutCancel(ctx), update, caller.counting(step, pack)); err != nil {
		return problem.Wrap(err, "the forge did not take your repository", "Check the engine's free disk, and run `git fsck` here.")
	}
	return nil
}

// Pin keeps a base from being rewritten until unpin is called.
func (m *Manager) Pin(on model.BaseCommit) (unpin func()) {
	m.pins.Store(&on, true)
	return func() { m.pins.Delete(&on) }
}

func (m *Manager) isPinned(repository int64, base string) bool {
	for pin := range m.pins.Range {
		if on := pin.(*model.BaseCommit); on.RepositoryID == repository && on.Base == base {
			return true
		}
	}
	return false
}

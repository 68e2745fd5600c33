package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"forge/pkg/api"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// pushGrace is how long the forge gets to finish a push whose command has gone.
const pushGrace = 5 * time.Minute

// Bases puts the user's commits in the forge, on the branches that sessions start from.
type Bases struct {
	services *Services
	owners   func() []*owner

	mu sync.Mutex
	// pins are the commits that checks, and jobs that are not stored yet, start from.
	pins []*model.BaseCommit
}

// takeBase makes sure of a new session's commit in the forge, and takes a name for the session's own branch.
func (o *owner) takeBase(ctx context.Context, bases *Bases, request api.StartRequest) error {
	setBase := func(from model.BaseCommit) {
		o.remember(func(record *model.Session) {
			record.ForgeSlug, record.RepositoryID = from.ForgeSlug, from.RepositoryID
			record.Base, record.Commit = from.Base, from.Commit
		})
	}
	if request.From != nil {
		setBase(*request.From)
	} else if err := bases.Import(ctx, o.start.caller, o.record().Slug, request, setBase); err != nil {
		return err
	}
	repo, err := o.repository(ctx)
	if err != nil {
		return err
	}
	branch, err := claimOwnBranch(repo, o.name)
	o.remember(func(record *model.Session) { record.Branch = branch })
	return err
}

// Import puts the user's commit on a branch of theirs in the forge. No other import can move that branch until setBase has returned.
func (b *Bases) Import(ctx context.Context, caller Caller, slug string, start api.StartRequest, setBase func(model.BaseCommit)) error {
	if start.NoHistory {
		// Whoever knows a commit's id can reach it by pushing a child, so hiding refs would not keep history out.
		parent := slug
		slug += "-at-" + start.Commit[:10]
		if err := b.services.Store.AddNoHistoryCopy(parent, slug); err != nil {
			return err
		}
	}
	repo, err := b.services.Forge.EnsureRepository(ctx, slug)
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
	base, err := b.importBase(ctx, caller, repo, start)
	if err == nil {
		err = repo.AwaitFirstPush(context.WithoutCancel(ctx), base, start.Commit)
	}
	if err == nil {
		setBase(model.BaseCommit{ForgeSlug: slug, RepositoryID: repo.ID, Base: base, Commit: start.Commit})
	}
	return err
}

func claimOwnBranch(repo *gitea.Repository, session string) (string, error) {
	for _, name := range []string{"agent/" + session, "agent-" + session, "agent-" + session + "-" + rand.Text()} {
		if claimed, err := repo.ClaimBranch(model.Branch{Name: name, Session: session}); claimed || err != nil {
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

func (b *Bases) importBase(ctx context.Context, caller Caller, repo *gitea.Repository, start api.StartRequest) (string, error) {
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
			usable, err = b.mayMove(ctx, caller, repo, name, update.Old)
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
func (b *Bases) mayMove(ctx context.Context, caller Caller, repo *gitea.Repository, base, tip string) (bool, error) {
	if advances, err := api.AskDescends.Ask(ctx, caller.Conn, tip); advances || err != nil {
		return advances, err
	}
	used, err := b.inUse()
	onBase := func(from model.BaseCommit) bool { return from.RepositoryID == repo.ID && from.Base == base }
	if err != nil || slices.ContainsFunc(used, onBase) {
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
	pushing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(pushGrace, abandon) })()
	if err := repo.AsOwner().Push(pushing, update, caller.counting(step, pack)); err != nil {
		return problem.Wrap(err, "the forge did not take your repository", "Check the engine's free disk, and run `git fsck` here.")
	}
	return nil
}

// Pin keeps a base from being rewritten until unpin is called.
func (b *Bases) Pin(from model.BaseCommit) (unpin func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pins = append(b.pins, &from)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.pins = slices.DeleteFunc(b.pins, func(pin *model.BaseCommit) bool { return pin == &from })
	}
}

// inUse lists the commits that sessions, checks and jobs under way have started from.
func (b *Bases) inUse() (used []model.BaseCommit, err error) {
	// A job is unpinned once it is stored, so the pins are read first.
	b.mu.Lock()
	for _, pin := range b.pins {
		used = append(used, *pin)
	}
	b.mu.Unlock()
	for _, o := range b.owners() {
		if o.phase() <= saving {
			used = append(used, workplaceOf(o.record()).from)
		}
	}
	jobs, err := b.services.Store.ActiveJobs()
	for _, job := range jobs {
		used = append(used, job.From)
	}
	return used, err
}

package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// Bases puts the user's commits in the forge, on the branches that sessions start from.
type Bases struct {
	services *Services
	owners   func() []*owner

	mu sync.Mutex
	// pins are the commits that checks, and jobs that are not stored yet, start from.
	pins []*model.BaseCommit
}

// takeBase makes sure of a new session's commit in the forge, and takes a name for the session's own branch.
func (o *owner) takeBase(ctx context.Context, bases *Bases, request api.StartRequest) (err error) {
	setBase := func(from model.BaseCommit) {
		o.remember(func(record *model.Session) {
			record.ForgeSlug, record.RepositoryID = from.ForgeSlug, from.RepositoryID
			record.Base, record.Commit = from.Base, from.Commit
		})
	}
	if request.From != nil {
		setBase(*request.From)
	} else if o.start.imported, err = bases.importStart(ctx, o.start.caller, o.record().Slug, request, setBase); err != nil {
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

// Import puts the user's commit on a branch of theirs in the forge, and brings their default branch and tags up to date.
// No other import can move that branch until setBase has returned.
func (b *Bases) Import(ctx context.Context, caller Caller, slug string, start api.StartRequest, setBase func(model.BaseCommit)) error {
	_, err := b.importStart(ctx, caller, slug, start, setBase)
	return err
}

// importStart is Import that returns the tips of the branches that it has read.
func (b *Bases) importStart(
	ctx context.Context, caller Caller, slug string, start api.StartRequest, setBase func(model.BaseCommit),
) (tips map[string]string, err error) {
	if start.NoHistory {
		parent := slug
		slug = forgeSlugOf(slug, start)
		if err := b.services.Store.AddNoHistoryCopy(parent, slug); err != nil {
			return nil, err
		}
	}
	repo, err := b.services.Forge.EnsureRepository(ctx, slug)
	if err != nil {
		return nil, err
	}
	refs := &api.UserRefs{}
	if start.Commit != start.Head {
		// A stand-in shares no history with any other ref of the user's.
		err = repo.AddStandIn(start.Commit, start.Head)
	} else {
		refs, err = askRefs(ctx, caller, start.Branch)
	}
	if err != nil {
		return nil, err
	}
	known := cmp.Or(refs, &api.UserRefs{})
	err = b.importing(ctx, caller, repo, func(im *importer) error {
		im.start, tips = start.Commit, im.tips
		if err := im.list(ctx, start.Branch, known.Default.Name); err != nil {
			return err
		}
		base, err := im.placeStart(ctx, start, known.Branch.Tips)
		if err == nil {
			err = repo.AwaitFirstPush(context.WithoutCancel(ctx), base, start.Commit)
		}
		if err != nil {
			return err
		}
		setBase(model.BaseCommit{ForgeSlug: slug, RepositoryID: repo.ID, Base: base, Commit: start.Commit})
		if refs == nil {
			return nil
		}
		return im.importRest(ctx, base, *refs)
	})
	return tips, err
}

// importing runs use while no other import can change the repository.
func (b *Bases) importing(ctx context.Context, caller Caller, repo *gitea.Repository, use func(*importer) error) error {
	if err := repo.Importing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer repo.Importing.Release(1)
	im := &importer{bases: b, caller: caller, repo: repo, tips: map[string]string{}, own: map[string]string{}}
	var err error
	if im.state, err = stateOf(repo).Get(b.services.Store); err != nil {
		return err
	}
	im.state.Fetched, im.state.Tagged = writable(im.state.Fetched), writable(im.state.Tagged)
	return use(im)
}

func writable(tips map[string]string) map[string]string {
	if tips == nil {
		return map[string]string{}
	}
	return tips
}

func claimOwnBranch(repo *gitea.Repository, session string) (string, error) {
	for _, name := range []string{"agent/" + session, "agent-" + session, "agent-" + session + "-" + rand.Text()} {
		if claimed, err := repo.ClaimBranch(model.Branch{Name: name, Session: session}); claimed || err != nil {
			return name, err
		}
	}
	return "", errors.New("no name is free for the session's branch")
}

// mayRewrite allows that only when no work stands on a base. Its PRs would show the user's old commits as the agent's.
func (b *Bases) mayRewrite(ctx context.Context, repo *gitea.Repository, base string) (bool, error) {
	used, err := b.inUse()
	onBase := func(from model.BaseCommit) bool { return from.RepositoryID == repo.ID && from.Base == base }
	if err != nil || slices.ContainsFunc(used, onBase) {
		return false, err
	}
	inUse, err := repo.HasOpenPulls(ctx, base)
	return !inUse, err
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

package gitea

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/sync/semaphore"

	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

// Host runs the bundled forge's Gitea.
type Host interface {
	Connection
	// Connect starts Gitea if need be, and returns once it answers.
	Connect(ctx context.Context) error
	// Output runs a command beside Gitea.
	Output(ctx context.Context, command ...string) (string, error)
}

// bundled is the backend of a Gitea that only forge administers.
type bundled struct {
	Host
	forge *Forge
	// provisioning is held to set accounts, which is nil until they are known to work.
	provisioning *semaphore.Weighted
	accounts     atomic.Pointer[accounts]
}

// NewOnHost returns the bundled forge on a host other than an engine's container.
func NewOnHost(host Host, state Store) *Forge { return newBundled(host, state).forge }

func newBundled(host Host, state Store) *bundled {
	b := &bundled{Host: host, provisioning: semaphore.NewWeighted(1)}
	b.forge = newForge(b, URL, state)
	return b
}

func (*bundled) Address() string                                                          { return "" }
func (*bundled) HoldsReplies() bool                                                       { return true }
func (*bundled) CheckToken(context.Context, model.ForgeAccess) error                      { return nil }
func (b *bundled) UseBackup(backup Backup)                                                { b.forge.backup = backup }
func (*bundled) othersCanEdit() bool                                                      { return false }
func (*bundled) allowsForcePush() bool                                                    { return true }
func (*bundled) beforeEdit(context.Context, Actor, model.Item) error                      { return nil }
func (*bundled) takeVerdicts(context.Context, *Repository, func(PageVerdict) error) error { return nil }

// No name changes. Links stay paths, because the page's port can change.
func (*bundled) PageLink(path string) string   { return path }
func (*bundled) pathOf(link string) string     { return link }
func (*bundled) loginOf(role string) string    { return role }
func (*bundled) role(user *sdk.User) string    { return login(user) }
func (*bundled) agentToken(repo Record) string { return repo.AgentToken }

func (b *bundled) Image() string {
	image, _ := imageSetting.Get(b.forge.store)
	return image
}

func (b *bundled) Prepare(ctx context.Context, image func() (string, error)) error {
	built, err := image()
	if err != nil {
		return err
	}
	if current, err := imageSetting.Get(b.forge.store); current == built || err != nil {
		return err
	}
	return errors.Join(imageSetting.Set(b.forge.store, built), b.Disconnect(ctx))
}

func (b *bundled) recordOf(ctx context.Context, owner Actor, found *sdk.Repository) (Record, error) {
	record, err := b.forge.store.FindRepository(owner.slug, found.Created)
	switch {
	case err != nil || record.ID != 0:
		return record, err
	case found.Empty:
		return record, ErrNoRepository
	}
	return b.register(ctx, owner, found)
}

// create replaces any repository that is half made, which may lack its folder or its hooks.
func (b *bundled) create(ctx context.Context, owner Actor) (Record, error) {
	if res, err := owner.api(ctx).DeleteRepo(Owner, owner.slug); err != nil && !hasStatus(res, http.StatusNotFound) {
		return Record{}, err
	}
	made, _, err := owner.api(ctx).CreateRepo(sdk.CreateRepoOption{Name: owner.slug, Private: true})
	if err != nil {
		return Record{}, err
	}
	return b.register(ctx, owner, made)
}

// register gives the repository its agent account and its rules, and then a record. It can be repeated until then.
func (b *bundled) register(ctx context.Context, owner Actor, repo *sdk.Repository) (Record, error) {
	agent := credential{name: fmt.Sprintf("agent-%.5x", sha256.Sum256([]byte(owner.slug))), password: rand.Text()}
	if err := b.setUpAccount(ctx, owner.as, agent); err != nil {
		return Record{}, err
	}
	// Nobody keeps the password.
	token, err := b.forge.newToken(ctx, agent)
	if err != nil {
		return Record{}, err
	}
	if err := owner.grantAccess(ctx, agent.name); err != nil {
		return Record{}, err
	}
	return b.forge.store.AddRepository(owner.slug, repo.Created, token)
}

func (b *bundled) compact(ctx context.Context, slug string) error {
	// The container may have died since it was last used.
	if err := b.Connect(ctx); err != nil {
		return err
	}
	const script = `cd "$0" && exec /bin/sh /usr/share/forge/compact --now`
	_, err := b.Output(ctx, "/bin/sh", "-c", script, RepositoryFolder+"/"+slug+".git")
	return err
}

func (*bundled) aroundPush(_ context.Context, _ Actor, _ gitwire.Update, push func() error) error {
	return push()
}

func (*bundled) postReview(ctx context.Context, a Actor, number int64, review sdk.CreatePullReviewOptions) error {
	_, _, err := a.api(ctx).CreatePullReview(Owner, a.slug, number, review)
	return err
}

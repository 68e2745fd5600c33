package gitea

import (
	"context"
	"net/http"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

// Connection is the way to a forge's server.
type Connection interface {
	http.RoundTripper
	// Connected reports whether the server is in use already. It does not wait for a start.
	Connected() bool
	// Boot starts the server's container, and does not wait for Gitea. After it, the backup knows what is lost.
	Boot(ctx context.Context) error
	// Disconnect leaves the server running.
	Disconnect(ctx context.Context) error
	// Stop disconnects, and removes the server's container if it has one. Its volume stays.
	Stop(ctx context.Context) error
}

// backend is all that differs between the bundled forge and one that the user runs. Forge has its exported methods.
type backend interface {
	Connection
	// Address is FORGE_FORGEJO_URL as it selects this forge, so it is empty for the bundled one.
	Address() string
	// HoldsReplies reports whether a reply may be left unread for long.
	HoldsReplies() bool
	// Prepare sets the image that the forge runs, from its next use on. A forge that needs none does not call image.
	Prepare(ctx context.Context, image func() (string, error)) error
	// Image is what Prepare set. It is empty if there is none, or if it cannot be read.
	Image() string
	// CheckToken checks the user's token, if the forge needs one, and keeps it for a supervisor that no command has reached.
	CheckToken(ctx context.Context, access model.ForgeAccess) error
	// UseBackup is called before the forge's first use. The user's own forge is theirs to back up, and ignores it.
	UseBackup(backup Backup)
	// PageLink turns a PagePath into a link that holds in the forge's own pages, and pathOf turns it back.
	PageLink(path string) string
	pathOf(link string) string

	// signIn makes sure that Owner and Reviewer can act. credential and loginOf are for those two roles.
	signIn(ctx context.Context) (accounts, error)
	credential(role string, signedIn accounts) credential
	loginOf(role string) string
	// role gives an account the name that forge knows it by.
	role(user *sdk.User) string
	agentToken(repo Record) string

	// othersCanEdit reports whether a repository's settings can change without forge.
	othersCanEdit() bool
	// recordOf returns ErrNoRepository for a repository whose creation was cut short. create then completes it.
	recordOf(ctx context.Context, owner Actor, found *sdk.Repository) (Record, error)
	create(ctx context.Context, owner Actor) (Record, error)
	compact(ctx context.Context, slug string) error
	// allowsForcePush reports whether a branch's protection can let the owner rewrite it.
	allowsForcePush() bool
	// aroundPush calls push, which makes update even if it rewrites a protected branch.
	aroundPush(ctx context.Context, a Actor, update gitwire.Update, push func() error) error
	beforeEdit(ctx context.Context, a Actor, item model.Item) error
	postReview(ctx context.Context, a Actor, number int64, review sdk.CreatePullReviewOptions) error
	takeVerdicts(ctx context.Context, r *Repository, take func(PageVerdict) error) error
}

package session

import (
	"context"
	"errors"
	"log/slog"

	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/image"
	"forge/pkg/supervisor/activity"
	"forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/setupcache"
	"forge/pkg/supervisor/store"
)

// Services are what sessions run on.
type Services struct {
	Store    *store.Store
	Provider sandbox.Provider
	Forge    *gitea.Forge
	Images   Images
	Keys     Keys
	Results  *setupcache.Cache
	Audit    *audit.Log
	Log      *slog.Logger
	// Answers reports whether the engine or cluster at an address can be reached.
	Answers func(ctx context.Context, address string) bool
	// Missing explains a session whose repository is not in this forge.
	Missing func(model.Session) error
	// PostReceipts is called when a session opens an item, and when it ends.
	PostReceipts func(ctx context.Context, repo *gitea.Repository, numbers ...int64)
	// PageURL and Changed are handed to each session's gateway.
	PageURL func(path string) string
	Changed func(ctx context.Context, repo *gitea.Repository, session string)
	// Saved is called once a new checkpoint or conversation is recorded, and once a session is removed. It does not block.
	Saved func(ctx context.Context, session string)
}

// Images builds images, and says what is in them. image.Builder explains the methods.
type Images interface {
	Sandbox(context.Context, model.ImageOptions, model.AgentInstall, model.Toolchain, image.Reporter) ([]string, error)
	Service(context.Context, model.ImageOptions, model.Service, image.Reporter) (image.Service, error)
	ToolsID(context.Context, model.ImageOptions, model.Toolchain) (string, error)
	Forge(context.Context, model.ImageOptions, image.Reporter) (string, error)
	Volumes(ctx context.Context, image string) ([]string, error)
	Ask(ctx context.Context, container, image, script string) (string, error)
}

// Keys holds the secrets of running sessions, so that a new supervisor can open their doors.
type Keys interface {
	Write(session string, keys model.Secrets) error
	Read(session string) (model.Secrets, error)
	WriteActivity(session string, memory activity.Memory) error
	ReadActivity(session string) (activity.Memory, error)
	Forget(session string) error
}

func (s *Services) repositoryOf(ctx context.Context, record model.Session) (*gitea.Repository, error) {
	repo, err := s.Forge.Repository(ctx, record.ForgeSlug)
	if errors.Is(err, gitea.ErrNoRepository) || (err == nil && repo.ID != record.RepositoryID) {
		return nil, s.Missing(record)
	}
	return repo, err
}

// repository returns the session's repository. An item whose opening was cut short has been given to its session by then.
func (o *owner) repository(ctx context.Context) (*gitea.Repository, error) {
	repo, err := o.services.repositoryOf(ctx, o.record())
	if err == nil {
		o.services.PostReceipts(ctx, repo)
	}
	return repo, err
}

// postReceipts covers the given items, or else all of the session's.
func (o *owner) postReceipts(numbers ...int64) {
	repo, err := o.repository(o.open)
	if err == nil && len(numbers) == 0 {
		numbers, err = repo.Items(o.name)
	}
	if err == nil {
		o.services.PostReceipts(o.open, repo, numbers...)
	}
}

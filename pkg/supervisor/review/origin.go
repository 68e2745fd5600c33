package review

import (
	"context"
	"maps"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// The forge counts a title in bytes, and takes 255. A draft's mark needs five of them.
const maxTitle = 250

// FitTitle makes text a title that the forge keeps whole.
func FitTitle(text string) string {
	if text = strings.Join(strings.Fields(text), " "); len(text) > maxTitle {
		return strings.ToValidUTF8(text[:maxTitle-len("…")], "") + "…"
	}
	return text
}

// CopyIssue puts an issue from GitHub in one of the forge's repositories, or brings its open copy up to date, and returns the copy's ID.
// The copy is the owner's, so no agent can change it.
func (s *Service) CopyIssue(ctx context.Context, slug, forgeSlug string, issue api.OutsideIssue) (int64, error) {
	repo, err := s.Forge.Repository(ctx, forgeSlug)
	if err != nil {
		return 0, err
	}
	if err := repo.Importing.Acquire(ctx, 1); err != nil {
		return 0, err
	}
	defer repo.Importing.Release(1)
	ctx = context.WithoutCancel(ctx)
	title := FitTitle(issue.Title)
	body := "**Outside text**, copied from " + issue.URL() + ". Anyone may have written it, the title included.\n\n" + gitea.Verbatim(issue.Text)
	s.PostReceipts(ctx, repo) // A copy whose opening was cut short gets its origin.
	copied, err := openCopy(ctx, repo, issue.Origin)
	switch {
	case err != nil:
	case copied.Number == 0:
		copied, err = repo.OpenCopy(ctx, issue.Origin, model.Draft{Kind: model.Issue, Title: title, Body: body})
	case copied.Title != title || copied.Body != body:
		err = repo.AsOwner().Edit(ctx, copied, guestapi.Edit{Title: title, Body: &body})
	}
	if err != nil {
		return 0, err
	}
	return ID(s.Store, slug, forgeSlug, copied.Number)
}

// openCopy returns an item with no number if there is none.
func openCopy(ctx context.Context, repo *gitea.Repository, origin model.Origin) (model.Item, error) {
	reviews, err := repo.Reviews()
	for _, number := range slices.Sorted(maps.Keys(reviews)) {
		if from := reviews[number].Origin; from != nil && *from == origin {
			if item, err := repo.AsOwner().Item(ctx, number); err != nil || item.State == model.Open {
				return item, err
			}
		}
	}
	return model.Item{}, err
}

// closeCopy closes the copy of the issue that a promoted PR fixes. The issue itself is GitHub's to close.
func closeCopy(ctx context.Context, repo *gitea.Repository, pull model.Review) error {
	if pull.Fixes == 0 {
		return nil
	}
	reviews, err := repo.Reviews()
	if err != nil || reviews[pull.Fixes].Origin == nil {
		return err
	}
	return repo.AsOwner().Close(ctx, pull.Fixes)
}

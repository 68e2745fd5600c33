package giteatest_test

import (
	"log/slog"
	"strings"
	"testing"

	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/gitea/giteatest"
	"forge/pkg/model"
	"forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/store"
)

func TestAPRIsReopenedOnlyWhileItHasItsBranch(t *testing.T) {
	inBubble(t, func(t *testing.T, server *giteatest.Server, state *store.Store) {
		ctx, forge, log := t.Context(), server.Open(state, apply), slog.New(slog.DiscardHandler)
		reviews := &review.Service{
			Store: state, Forge: forge, Log: log, Audit: audit.Open(state, log), PageURL: forge.PageLink, Decided: func() {},
		}
		defer reviews.Audit.Close()
		repo := must(forge.Repository(ctx, "app"))
		pull := must(repo.OpenFor(ctx, "session", draft))
		must(reviews.Close(ctx, "app", pull.Number))
		for range 2 {
			if got := must(reviews.Reopen(ctx, "app", pull.Number)); got.State != model.Open {
				t.Errorf("the PR is %s", got.State)
			}
		}
		check(repo.AsOwner().KeepDecided(ctx, pull.Number, pull.Content()))
		must(reviews.Close(ctx, "app", pull.Number))
		check(repo.AsOwner().Delete(ctx, []gitwire.Ref{{Name: "refs/heads/work", ID: first}}))
		if _, err := reviews.Reopen(ctx, "app", pull.Number); err == nil || !strings.Contains(err.Error(), "the branch work") {
			t.Errorf("reopening gave %v", err)
		}
		if got := must(reviews.Locate(ctx, "app", pull.Number)); got.State != model.Closed {
			t.Errorf("after a refusal the PR is %s", got.State)
		}
		if got := server.Refs("app")[gitea.DecidedRef(pull.Number)]; got != first {
			t.Errorf("the head that was decided on is %q", got)
		}
	})
}

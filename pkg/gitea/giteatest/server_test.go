package giteatest_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/gitea/giteatest"
	"forge/pkg/model"
	"forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/review"
	"forge/pkg/supervisor/store"
)

var (
	base, first, second = strings.Repeat("a", 40), strings.Repeat("b", 40), strings.Repeat("c", 40)
	draft               = model.Draft{Kind: model.PullRequest, Title: "Work", Head: "work", Base: "main"}
)

func apply(_ context.Context, _ string, do func() error) error { return do() }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// inBubble runs test with a store, and a server whose repository app has the branches main and work.
func inBubble(t *testing.T, test func(*testing.T, *giteatest.Server, *store.Store)) {
	synctest.Test(t, func(t *testing.T) {
		server, state := giteatest.NewServer(), must(store.Open(filepath.Join(t.TempDir(), "state.db")))
		defer func() { check(state.Close()) }()
		repo := must(server.Open(state, apply).EnsureRepository(t.Context(), "app"))
		check(repo.ProtectBranch(t.Context(), "main"))
		update := gitwire.Update{Ref: "refs/heads/main", Old: gitwire.ZeroID, New: base}
		check(repo.AsOwner().Push(t.Context(), update, strings.NewReader("PACK")))
		check(repo.AwaitFirstPush(t.Context(), "main", base))
		server.SetRef("app", "refs/heads/work", first)
		test(t, server, state)
	})
}

func TestRefsMoveOnlyFromWhereTheyWere(t *testing.T) {
	inBubble(t, func(t *testing.T, server *giteatest.Server, state *store.Store) {
		ctx := t.Context()
		owner := must(server.Open(state, apply).Repository(ctx, "app")).AsOwner()
		work := must(owner.RefsUnder(ctx, "refs/heads/w")).Refs
		if want := []gitwire.Ref{{Name: "refs/heads/work", ID: first}}; !slices.Equal(work, want) {
			t.Fatalf("got %v, want %v", work, want)
		}
		pack := must(owner.Pack(ctx, first, nil))
		must(io.Copy(io.Discard, pack))
		check(pack.Close())
		server.SetRef("app", "refs/heads/work", second)
		if owner.Delete(ctx, work) == nil {
			t.Error("a ref that had moved was deleted")
		}
		check(owner.Delete(ctx, must(owner.RefsUnder(ctx, "refs/heads/w")).Refs))
		if got := server.Refs("app"); !maps.Equal(got, map[string]string{"refs/heads/main": base}) {
			t.Errorf("the refs are %v", got)
		}
		if _, err := owner.Diff(ctx, 1, "a/b"); err == nil || !strings.Contains(err.Error(), "pulls/1.a/b") {
			t.Errorf("an unknown request gave %v", err)
		}
	})
}

func TestAJobsPullRequestIsOpenedComparedAndChecked(t *testing.T) {
	inBubble(t, func(t *testing.T, server *giteatest.Server, state *store.Store) {
		ctx, forge, log := t.Context(), server.Open(state, apply), slog.New(slog.DiscardHandler)
		reviews := &review.Service{Store: state, Forge: forge, Log: log, Audit: audit.Open(state, log), PageURL: forge.PageLink}
		defer reviews.Audit.Close()
		repo := must(forge.Repository(ctx, "app"))
		issue := must(repo.AsReviewer().Create(ctx, model.Draft{Kind: model.Issue, Title: "Fault"}))
		opened := must(repo.OpenFor(ctx, "session", draft))
		if _, err := repo.OpenFor(ctx, "session", draft); !errors.Is(err, gitea.ErrDuplicate) {
			t.Errorf("a second PR gave %v", err)
		}
		server.SetRef("app", "refs/heads/work", second)
		pull := must(reviews.Locate(ctx, "app", opened.Number))
		if got := must(repo.AsOwner().Commits(ctx, pull.HeadID, base)); !slices.Equal(got, []string{second, first}) {
			t.Errorf("the PR has the commits %q", got)
		}
		if must(repo.AsOwner().SameFiles(ctx, base, second)) || !must(repo.HasOpenPulls(ctx, "main")) {
			t.Error("the PR is empty, or not open")
		}
		check(reviews.Edit(ctx, pull, func(model.Item) *guestapi.Edit { return &guestapi.Edit{Body: new("Fixes #1")} }))
		check(repo.PostReceipt(ctx, pull.Number, []string{"early"}))
		check(repo.PostReceipt(ctx, pull.Number, []string{"late"}))
		must(reviews.Check(ctx, pull, func(on model.BaseCommit, _ string) (model.Check, error) {
			if on.Fork != base {
				t.Errorf("the check is on %+v", on)
			}
			return model.Check{Commit: on.Commit, State: model.CheckPassed}, nil
		}))
		if got := must(repo.AsOwner().Comments(ctx, pull.Number)); len(got) != 2 || !strings.Contains(got[0].Body, "    late\n") {
			t.Errorf("the comments are %q", got)
		}
		if got := must(repo.AsOwner().Checks(ctx, second)); len(got) != 1 || got[0].State != "SUCCESS" {
			t.Errorf("the statuses are %+v", got)
		}
		items := must(reviews.List(ctx, "app"))
		if len(items) != 2 || items[0].Body != "Fixes #1" || items[1].Number != issue.Number || items[1].Kind != model.Issue {
			t.Errorf("the items are %+v", items)
		}
	})
}

func TestTheNextSupervisorClaimsAPullRequestThatWasBeingOpened(t *testing.T) {
	inBubble(t, func(t *testing.T, server *giteatest.Server, state *store.Store) {
		ctx := t.Context()
		dying := server.Open(state, func(ctx context.Context, name string, do func() error) error {
			if err := do(); name != "forge: POST pulls" {
				return err
			}
			<-ctx.Done()
			return ctx.Err()
		})
		failed := make(chan error)
		go func() {
			_, err := must(dying.Repository(ctx, "app")).OpenFor(ctx, "session", draft)
			failed <- err
		}()
		synctest.Wait()
		repo := must(server.Open(state, apply).Repository(ctx, "app"))
		must(repo.ClaimInterrupted(ctx))
		want := []giteatest.Pull{{Number: 1, Head: "work", Base: "main", Open: true}}
		if got, opener := server.Pulls("app"), must(repo.Opener(1)); !slices.Equal(got, want) || opener != "session" {
			t.Errorf("the PRs are %v, and %q opened the first", got, opener)
		}
		if <-failed == nil {
			t.Error("a request with no reply succeeded")
		}
	})
}

func TestAHungRequestDelaysNoOtherRepository(t *testing.T) {
	inBubble(t, func(t *testing.T, server *giteatest.Server, state *store.Store) {
		ctx, hung := t.Context(), false
		forge := server.Open(state, func(ctx context.Context, name string, do func() error) error {
			if name != "forge: POST user/repos" || hung {
				return do()
			}
			hung = true
			<-ctx.Done()
			return ctx.Err()
		})
		failed := make(chan error, 1)
		go func() {
			_, err := forge.EnsureRepository(ctx, "slow")
			failed <- err
		}()
		synctest.Wait()
		must(forge.Repository(ctx, "app"))
		must(forge.EnsureRepository(ctx, "other"))
		waiting, cancel := context.WithCancel(ctx)
		go func() {
			synctest.Wait()
			cancel()
		}()
		if _, err := forge.Repository(waiting, "slow"); !errors.Is(err, context.Canceled) || len(failed) > 0 {
			t.Errorf("a cancelled wait gave %v, and %d requests had ended", err, len(failed))
		}
		if <-failed == nil {
			t.Error("a request with no reply succeeded")
		}
		must(forge.EnsureRepository(ctx, "slow"))
	})
}

package review

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/gitea"
	"forge/pkg/gitea/giteatest"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/checklog"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// serviceWithItem has one item, in the repository app.
func serviceWithItem(t *testing.T) (*Service, *gitea.Repository, model.Item) {
	t.Helper()
	state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	must(t, err)
	t.Cleanup(func() { _ = state.Close() })
	forge := giteatest.NewServer().Open(state, func(_ context.Context, _ string, do func() error) error { return do() })
	repo, err := forge.EnsureRepository(t.Context(), "app")
	must(t, err)
	item, err := repo.AsAgent().Create(t.Context(), model.Draft{Kind: model.Issue, Title: "Title"})
	must(t, err)
	return &Service{Store: state, Forge: forge, PageURL: func(path string) string { return path }}, repo, item
}

func weakenedCheck() model.Check {
	log := strings.Repeat("<b>a line of a log, by @someone</b>\n", checklog.Kept/36)
	return model.Check{State: model.CheckPassed, Commit: "abc", Detail: "exited with 0", Log: log, Evidence: model.Evidence{
		Proof: model.Weakened, ProofDetail: "the detail", ProofLog: log + "the end",
		ProofNames: []string{"\x1b[2JFixes #1 @someone\r\r# Proved", strings.Repeat("long", 9000)},
	}}
}

func TestAChecksCommentHoldsItsProofAsText(t *testing.T) {
	_, repo, item := serviceWithItem(t)
	must(t, repo.PostCheck(t.Context(), item, weakenedCheck()))
	comments, err := repo.AsOwner().Comments(t.Context(), item.Number)
	must(t, err)
	body, markup := comments[0].Body, ""
	for line := range strings.Lines(body) {
		if !strings.HasPrefix(line, "    ") {
			markup += line
		}
	}
	if want := "**Check passed** on abc: it exited with 0.\n\n\n**Proof.** weakened: the detail.\n\n\nThe run that failed:\n\n"; markup != want {
		t.Errorf("the markup is %q, want %q", markup, want)
	}
	if len(body) > model.MaxBody || strings.ContainsAny(body, "\x1b\r") || !strings.Contains(body, "Fixes #1") || !strings.HasSuffix(body, "the end") {
		t.Errorf("the comment has %d bytes: %.300q", len(body), body[strings.LastIndex(body, "**"):])
	}
	statuses, err := repo.AsOwner().Checks(t.Context(), "abc")
	if err != nil || statuses[0].State != "SUCCESS" || statuses[0].Description != "exited with 0, weakened" {
		t.Errorf("the statuses are %+v, %v", statuses, err)
	}
}

func TestOnlyAnItemsDetailsHaveItsProofsLogAndNames(t *testing.T) {
	service, repo, item := serviceWithItem(t)
	must(t, repo.ChangeReview(item.Number, func(review *model.Review) { review.Check = new(weakenedCheck()) }))
	items, err := service.List(t.Context(), "app")
	must(t, err)
	if check := items[0].Review.Check; check.Proof != model.Weakened || check.Log+check.ProofLog != "" || check.ProofNames != nil {
		t.Errorf("the list has %.300v", check)
	}
	details, err := service.Details(t.Context(), "app", item.Number)
	must(t, err)
	if check := details.Review.Check; check.ProofLog == "" || check.ProofNames == nil {
		t.Errorf("the details have %.300v", check)
	}
}

func TestTheAttemptsAreOneCommentThatIsShownAndNeedsNoAnswer(t *testing.T) {
	const table = "N  PROOF\n1  unproved\n    2  <b>proved"
	service, repo, item := serviceWithItem(t)
	must(t, repo.AsAgent().Comment(t.Context(), item.Number, gitea.AttemptsHeading+" of an agent"))
	must(t, repo.PostAttempts(t.Context(), item.Number, "N  PROOF\n1  unproved"))
	must(t, repo.PostReceipt(t.Context(), item.Number, []string{"a line"}))
	must(t, repo.PostAttempts(t.Context(), item.Number, table))
	details, err := service.Examine(t.Context(), "app", item.Number)
	must(t, err)
	shown := details.Comments
	if len(shown) != 2 || !strings.HasSuffix(shown[0].Body, "of an agent") || gitea.AttemptsTable(shown[1].Body) != table || stillOpen(shown, nil) != nil {
		t.Errorf("the review shows %+v", shown)
	}
}

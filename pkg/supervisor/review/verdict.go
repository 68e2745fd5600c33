package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Show records what the reviewer has seen of an item.
func (s *Service) Show(ctx context.Context, slug string, showing api.ShowRequest) error {
	repo, item, err := s.find(ctx, slug, showing.ID)
	if err != nil {
		return err
	}
	return repo.ChangeReview(item.Number, func(review *model.Review) { review.Shown = &showing.Content })
}

// Judge takes a verdict or a comment from the terminal.
func (s *Service) Judge(ctx context.Context, slug string, judgement api.VerdictRequest) (api.Item, error) {
	repo, item, err := s.find(ctx, slug, judgement.ID)
	if err != nil {
		return item, err
	}
	if judgement.Kind != model.Comment {
		if err := checkShown(item.ID, cmp.Or(judgement.On, item.Review.Shown), item.Content()); err != nil {
			return item, err
		}
		if err := s.bind(ctx, repo.Repository, item.Item, judgement.Kind); err != nil {
			return item, err
		}
	}
	if err := repo.AsReviewer().Submit(ctx, item.Item, judgement.Kind, judgement.Message); err != nil {
		return item, problem.Wrap(err, "the forge's page did not take your words", "Give them again. A verdict counts all the same.")
	}
	s.Decided()
	_, item, err = s.find(ctx, slug, item.ID)
	return item, err
}

// checkShown holds the rule that a verdict is on what its giver last saw.
func checkShown(id int64, shown *model.Content, now model.Content) error {
	look := fmt.Sprintf("Look at it with `forge review %d` or `forge open %d`, then decide.", id, id)
	switch {
	case shown == nil:
		return problem.New(fmt.Sprintf("#%d has not been shown to you, so a verdict would not count", id), look)
	case shown.Head == "" && now.Head != "":
		return problem.New(fmt.Sprintf("you have not seen the diff of #%d, so a verdict would not count", id),
			fmt.Sprintf("Look at it with `forge review %d`, or under Files Changed in its page, then decide.", id))
	case *shown != now:
		return problem.New(fmt.Sprintf("#%d has changed since you saw it (%s), so this verdict does not count", id, differences(*shown, now)), look)
	}
	return nil
}

// bind ties a verdict to item as it is given. If the item has moved on since, the next look voids an approval.
func (s *Service) bind(ctx context.Context, repo *gitea.Repository, item model.Item, decision model.Decision) error {
	_, commits, err := commitsOf(ctx, repo, item)
	if err != nil {
		return err
	}
	defer s.Decided()
	verdict := model.Deny
	if decision == model.Approve {
		verdict = model.Allow
	}
	s.note(repo, item.Number, model.ByUser, model.EventReview, verdict, strings.TrimSpace(string(decision)+" "+item.HeadID))
	return repo.ChangeReview(item.Number, func(review *model.Review) {
		// The base may have taken in the commits since the last verdict. A new one on the same head is still about them.
		if last := review.Verdict; last != nil && last.On.Head == item.HeadID && last.On.Base == item.Base {
			commits = slices.Compact(slices.Sorted(slices.Values(slices.Concat(commits, last.Commits))))
		}
		supersede(review, model.Verdict{Decision: decision, On: item.Content(), At: time.Now(), Commits: commits})
	})
}

// supersede makes verdict the latest. An objection that it replaces still follows its own commits, which the PR may have dropped.
func supersede(review *model.Review, verdict model.Verdict) {
	if earlier := review.Verdict; earlier != nil && !standingApproval(earlier) {
		review.Earlier = append(review.Earlier, model.Verdict{Decision: earlier.Decision, At: earlier.At, Commits: earlier.Commits, VoidedAt: earlier.VoidedAt})
	}
	review.Verdict = &verdict
}

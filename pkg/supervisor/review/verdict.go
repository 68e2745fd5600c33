package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Show records what the reviewer has seen of an item.
func (s *Service) Show(ctx context.Context, slug string, showing api.ShowRequest) error {
	item, err := s.Locate(ctx, slug, showing.ID)
	if err != nil {
		return err
	}
	return item.Repo.ChangeReview(item.Number, func(review *model.Review) { review.Shown = &showing.Content })
}

// Judge takes a verdict or a comment from the terminal.
func (s *Service) Judge(ctx context.Context, slug string, judgement api.VerdictRequest) (api.Item, error) {
	found, err := s.Locate(ctx, slug, judgement.ID)
	if err != nil {
		return api.Item{}, err
	}
	item, repo := found.Item, found.Repo
	if judgement.Kind != model.Comment {
		if err := checkShown(item.ID, cmp.Or(judgement.On, item.Review.Shown), item.Content()); err != nil {
			return item, err
		}
		if err := s.recordVerdict(ctx, repo, item.Item, judgement.Kind); err != nil {
			return item, err
		}
	}
	if err := repo.AsReviewer().Submit(ctx, item.Item, judgement.Kind, judgement.Message); err != nil {
		return item, problem.Wrap(err, "the forge's page did not take your words", "Give them again. A verdict counts all the same.")
	}
	s.Decided()
	found, err = s.Locate(ctx, slug, item.ID)
	return found.Item, err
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
		return problem.New(fmt.Sprintf("#%d has changed since you saw it (%s), so this verdict does not count", id, shown.Differences(now)), look)
	}
	return nil
}

// recordVerdict ties a verdict to item as it is given. If the item has moved on since, the next look voids an approval.
func (s *Service) recordVerdict(ctx context.Context, repo *gitea.Repository, item model.Item, decision model.Decision) error {
	commits, err := commitsOf(ctx, repo, item)
	if err != nil {
		return err
	}
	defer s.Decided()
	s.keepDecided(ctx, repo, item.Number, item.Content())
	reason := strings.TrimSpace(string(decision) + " " + item.HeadID)
	s.note(repo, item.Number, model.ByUser, model.EventReview, verdictFor(decision == model.Approve), reason)
	return repo.ChangeReview(item.Number, func(review *model.Review) {
		// The base may have taken in the commits since the last verdict. A new one on the same head is still about them.
		if last := review.Verdict; last != nil && last.On.Head == item.HeadID && last.On.Base == item.Base {
			commits = slices.Compact(slices.Sorted(slices.Values(slices.Concat(commits, last.Commits))))
		}
		supersede(review, model.Verdict{Decision: decision, On: item.Content(), At: time.Now(), Commits: commits})
	})
}

// keepDecided only logs a failure. The next review then shows everything, and says so.
func (s *Service) keepDecided(ctx context.Context, repo *gitea.Repository, number int64, decided model.Content) {
	if err := repo.AsOwner().KeepDecided(ctx, number, decided); err != nil {
		s.Log.Warn("cannot keep the commit that was decided on", "item", number, "error", err)
	}
}

// supersede makes verdict the latest. An objection that it replaces still follows its own commits, which the PR may have dropped.
func supersede(review *model.Review, verdict model.Verdict) {
	if earlier := review.Verdict; earlier != nil && !standingApproval(earlier) {
		earlier.On = model.Content{}
		review.Earlier = append(review.Earlier, *earlier)
	}
	review.Verdict = &verdict
}

// Gather records the verdicts that the user has given in the pages of a forge that they run, which Watch does not see.
func (s *Service) Gather(ctx context.Context, slug string) error {
	if !s.Unwatched {
		return nil
	}
	copies, err := s.copies(ctx, slug)
	for _, repo := range copies {
		if err := repo.TakeVerdicts(ctx, func(verdict gitea.PageVerdict) error {
			err := s.recordVerdict(ctx, repo.Repository, verdict.Item, verdict.Decision)
			if err != nil || !verdict.Edited || verdict.Decision != model.Approve {
				return err
			}
			// Comparing texts is not enough: an agent can show one, and put the first back once it is approved.
			s.note(repo.Repository, verdict.Item.Number, model.ByForge, model.EventReview, model.Deny,
				"the approval is void, because the page does not tell which text was read")
			return repo.ChangeReview(verdict.Item.Number, func(review *model.Review) { review.Verdict.VoidedAt = time.Now() })
		}); err != nil {
			return err
		}
	}
	return err
}

// Recheck voids the approvals that a session's push or edit has outdated, before the session can change things back.
func (s *Service) Recheck(ctx context.Context, repo *gitea.Repository, session string) {
	numbers, err := repo.Items(session)
	if err == nil && len(numbers) > 0 {
		err = s.recheck(ctx, repo, numbers)
	}
	if err != nil {
		s.Log.Error("cannot recheck approvals", "session", session, "error", err)
	}
}

func (s *Service) recheck(ctx context.Context, repo *gitea.Repository, numbers []int64) error {
	reviews, err := repo.Reviews()
	for _, number := range numbers {
		if !standingApproval(reviews[number].Verdict) {
			continue
		}
		item, itemErr := repo.AsOwner().Item(ctx, number)
		if itemErr == nil {
			_, itemErr = s.describe(repositoryCopy{repo, 0}, item)
		}
		err = errors.Join(err, itemErr)
	}
	return err
}

// voidIfOutdated voids an approval that item has moved away from, in verdict and in the record. A newer verdict there stays.
func (s *Service) voidIfOutdated(repo *gitea.Repository, item model.Item, verdict *model.Verdict) error {
	// A PR whose commits are missing has not changed, and cannot be promoted until they are back.
	if item.LacksCommits() || !outdated(verdict, item.Content()) {
		return nil
	}
	verdict.VoidedAt = time.Now()
	s.note(repo, item.Number, model.ByForge, model.EventReview, model.Deny,
		"the approval is void, because of a change to the "+verdict.On.Differences(item.Content()))
	return repo.ChangeReview(item.Number, func(review *model.Review) {
		if review.Verdict.At.Equal(verdict.At) {
			review.Verdict = verdict
		}
	})
}

// Edit changes a PR's text for a job, under the rules of an agent's edit. change gets the PR as it is, and may return nil for no edit.
func (s *Service) Edit(ctx context.Context, pull Located, change func(model.Item) *guestapi.Edit) error {
	if err := pull.Repo.Showing.Acquire(ctx); err != nil {
		return err
	}
	defer pull.Repo.Showing.Unlock()
	item, err := pull.Repo.AsOwner().Item(ctx, pull.Number)
	if err != nil {
		return err
	}
	edit := change(item)
	if edit == nil {
		return nil
	}
	if err := pull.Repo.AsOwner().Edit(ctx, item, *edit); err != nil {
		return err
	}
	return s.recheck(ctx, pull.Repo, []int64{pull.Number})
}

package review

import (
	"context"
	"errors"
	"fmt"

	"forge/pkg/model"
)

// Checker runs a check on a commit, for the session that made it.
type Checker func(on model.BaseCommit, author string) (model.Check, error)

// Check has a PR's head checked, and records the result where no agent can write.
func (s *Service) Check(ctx context.Context, pull Located, run Checker) (model.Check, error) {
	on, err := pull.BaseCommit(ctx)
	if err != nil {
		return model.Check{}, err
	}
	author, err := pull.Repo.Opener(pull.Number)
	if err == nil {
		err = pull.Repo.BeginCheck(ctx, on.Commit)
	}
	if err != nil {
		return model.Check{}, err
	}
	check, err := run(on, author)
	ctx = context.WithoutCancel(ctx)
	if earlier := pull.Review.CheckOn(on.Commit); err != nil && earlier != nil {
		return check, errors.Join(err, pull.Repo.PostCheck(ctx, pull.Item.Item, *earlier)) // That result stands.
	} else if err != nil {
		return check, errors.Join(err, pull.Repo.AbandonCheck(ctx, on.Commit))
	}
	reason := fmt.Sprintf("%s on %.10s: it %s", check.State, check.Commit, check.Detail)
	s.note(pull.Repo, pull.Number, model.ByForge, model.EventCheck, verdictFor(check.State == model.CheckPassed), reason)
	if err := pull.Repo.ChangeReview(pull.Number, func(review *model.Review) { review.Check = &check }); err != nil {
		return check, err
	}
	return check, pull.Repo.PostCheck(ctx, pull.Item.Item, check)
}

package review

import (
	"context"
	"errors"
	"fmt"

	record "forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/store"
)

// Checker runs a check on a commit, for the session that made it.
type Checker func(on store.Footing, author string) (store.Check, error)

// Check has a PR's head checked, and records the result where no agent can write.
func (d *Desk) Check(ctx context.Context, pull Located, run Checker) (store.Check, error) {
	on, err := pull.Footing(ctx)
	if err != nil {
		return store.Check{}, err
	}
	author, err := pull.Repo.Opener(pull.Number)
	if err == nil {
		err = pull.Repo.BeginCheck(ctx, on.Commit)
	}
	if err != nil {
		return store.Check{}, err
	}
	check, err := run(on, author)
	ctx = context.WithoutCancel(ctx)
	if earlier := pull.Review.CheckOn(on.Commit); err != nil && earlier != nil {
		return check, errors.Join(err, pull.Repo.PostCheck(ctx, pull.Item.Item, *earlier)) // That result stands.
	} else if err != nil {
		return check, errors.Join(err, pull.Repo.AbandonCheck(ctx, on.Commit))
	}
	verdict := store.Deny
	if check.State == store.CheckPassed {
		verdict = store.Allow
	}
	d.note(pull.Repo, pull.Number, record.Forge, record.Check, verdict, fmt.Sprintf("%s on %.10s: it %s", check.State, check.Commit, check.Detail))
	if err := pull.Repo.ChangeReview(pull.Number, func(review *store.Review) { review.Check = &check }); err != nil {
		return check, err
	}
	return check, pull.Repo.PostCheck(ctx, pull.Item.Item, check)
}

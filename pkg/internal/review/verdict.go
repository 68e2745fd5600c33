package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"forge/pkg/internal/control"
	"forge/pkg/internal/gitea"
	"forge/pkg/internal/gitwire"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/problem"
	"forge/pkg/internal/record"
	"forge/pkg/internal/store"
)

// Examine returns an item with all that its review or promotion needs.
func (d *Desk) Examine(ctx context.Context, slug string, id int64) (control.Dossier, error) {
	s, item, err := d.find(ctx, slug, id)
	if err != nil {
		return control.Dossier{}, err
	}
	dossier := control.Dossier{Item: item, Promotions: map[int64]store.Promotion{}}
	reviews, err := s.Reviews()
	if err != nil {
		return dossier, err
	}
	for number, review := range reviews {
		if review.Promotion != nil && review.Promotion.Number != 0 {
			dossier.Promotions[number] = store.Promotion{Repo: review.Promotion.Repo, Number: review.Promotion.Number}
		}
	}
	if dossier.Comments, err = s.AsOwner().Comments(ctx, item.Number); err != nil {
		return dossier, err
	}
	if err := d.withReceipt(s.Repository, &dossier); err != nil || item.Kind != guestapi.PullRequest {
		return dossier, err
	}
	var commits []string
	if dossier.BaseID, commits, err = commitsOf(ctx, s.Repository, item.Item); err != nil {
		return dossier, err
	}
	dossier.Standing = s.standing(item.Number, reviews, commits)
	base, err := s.Branch(item.Base)
	if err != nil {
		return dossier, err
	}
	dossier.LocalBase = base.Local
	if dossier.StandIns, err = s.StandIns(); err != nil {
		return dossier, err
	}
	dossier.Objections, err = d.objections(ctx, slug)
	return dossier, err
}

// objections gathers those of every shelf, because a checkout carries commits from one to another.
func (d *Desk) objections(ctx context.Context, slug string) ([]control.Objection, error) {
	shelves, err := d.shelves(ctx, slug)
	if err != nil {
		return nil, err
	}
	var all []control.Objection
	for _, s := range shelves {
		reviews, err := s.Reviews()
		if err != nil {
			return nil, err
		}
		standIns, err := s.StandIns()
		if err != nil {
			return nil, err
		}
		for _, objection := range objections(reviews) {
			objection.From, objection.Slug, objection.StandIns = objection.From+s.offset, s.Slug, standIns
			all = append(all, objection)
		}
	}
	return all, nil
}

// commitsOf returns the commit that a PR is compared with, and the PR's own commits.
func commitsOf(ctx context.Context, repo *gitea.Repository, item gitea.Item) (base string, commits []string, err error) {
	if item.Kind != guestapi.PullRequest {
		return "", nil, nil
	}
	refs, err := repo.AsOwner().Refs(ctx)
	if err != nil {
		return "", nil, err
	}
	// The forge updates a merge base late, so that serves only once the base may hold the PR itself.
	if base = refs.ID(gitwire.BranchPrefix + item.Base); item.State != gitea.Open || base == gitwire.ZeroID {
		base = cmp.Or(item.MergeBase, base)
	}
	commits, err = repo.AsOwner().Commits(ctx, item.HeadID, base)
	return base, commits, err
}

// Show records what the reviewer has seen of an item.
func (d *Desk) Show(ctx context.Context, slug string, showing control.Showing) error {
	s, item, err := d.find(ctx, slug, showing.ID)
	if err != nil {
		return err
	}
	return s.ChangeReview(item.Number, func(review *store.Review) { review.Shown = &showing.Content })
}

// Judge takes a verdict or a comment from the terminal.
func (d *Desk) Judge(ctx context.Context, slug string, judgement control.Judgement) (control.Item, error) {
	s, item, err := d.find(ctx, slug, judgement.ID)
	if err != nil {
		return item, err
	}
	if judgement.Kind != store.Comment {
		if err := checkShown(item.ID, cmp.Or(judgement.On, item.Review.Shown), item.Content()); err != nil {
			return item, err
		}
		if err := d.bind(ctx, s.Repository, item.Item, judgement.Kind); err != nil {
			return item, err
		}
	}
	if err := s.AsReviewer().Submit(ctx, item.Item, judgement.Kind, judgement.Message); err != nil {
		return item, problem.Wrap(err, "the forge's page did not take your words", "Give them again. A verdict counts all the same.")
	}
	_, item, err = d.find(ctx, slug, item.ID)
	return item, err
}

// checkShown holds the rule that a verdict is on what its giver last saw.
func checkShown(id int64, shown *store.Content, now store.Content) error {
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
func (d *Desk) bind(ctx context.Context, repo *gitea.Repository, item gitea.Item, decision store.Decision) error {
	_, commits, err := commitsOf(ctx, repo, item)
	if err != nil {
		return err
	}
	verdict := store.Deny
	if decision == store.Approve {
		verdict = store.Allow
	}
	d.note(repo, item.Number, record.User, record.Review, verdict, strings.TrimSpace(string(decision)+" "+item.HeadID))
	return repo.ChangeReview(item.Number, func(review *store.Review) {
		// The base may have taken in the commits since the last verdict. A new one on the same head is still about them.
		if last := review.Verdict; last != nil && last.On.Head == item.HeadID && last.On.Base == item.Base {
			commits = slices.Compact(slices.Sorted(slices.Values(slices.Concat(commits, last.Commits))))
		}
		supersede(review, store.Verdict{Decision: decision, On: item.Content(), At: time.Now(), Commits: commits})
	})
}

// supersede makes verdict the latest. An objection that it replaces still follows its own commits, which the PR may have dropped.
func supersede(review *store.Review, verdict store.Verdict) {
	if earlier := review.Verdict; earlier != nil && !standingApproval(earlier) {
		review.Earlier = append(review.Earlier, store.Verdict{Decision: earlier.Decision, At: earlier.At, Commits: earlier.Commits, VoidedAt: earlier.VoidedAt})
	}
	review.Verdict = &verdict
}

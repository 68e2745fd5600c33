package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/review"
	"forge/pkg/text/problem"
)

// collect makes sure that a turn has left a PR, and that the PR has changed if it had to.
func (r *run) collect(ctx context.Context, ended model.Session) error {
	if err := r.findPull(ctx, ended); err != nil {
		return err
	}
	if r.job.Pull == 0 {
		if err := r.openPull(ctx, ended); err != nil {
			return err
		}
	}
	if err := r.linkOutside(ctx); err != nil {
		return err
	}
	pull, err := r.locate(ctx, r.job.Pull)
	if err != nil {
		return err
	}
	if pull.HeadID, err = r.catchUp(ctx, pull, ended); err != nil {
		return err
	}
	if err := r.linkIssue(ctx, pull); err != nil {
		return err
	}
	before := r.job.Before
	if r.job.Step == model.Working {
		before = r.job.From.Commit
	}
	unchanged, err := r.unchanged(ctx, pull.Repo, before, pull.HeadID)
	switch {
	case err != nil:
		return err
	case r.job.Step == model.Answering:
		return r.postAnswer(ctx, pull, ended)
	case r.job.Step == model.Mending:
		return nil // A new message changes no file, and this was no try at the check.
	case unchanged && r.job.Step == model.Fixing:
		return problem.New("the check failed, and the agent then changed nothing", r.readLog())
	case unchanged && r.job.Step != model.Steering && r.job.Step != model.Proving:
		return r.noChange(ended)
	}
	r.job.Tries++
	if len(r.job.Comments) == 0 || (r.job.Step != model.Revising && r.job.Step != model.Working) {
		return nil
	}
	return pull.Repo.ChangeReview(pull.Number, func(review *model.Review) {
		review.Answered = slices.Compact(slices.Sorted(slices.Values(slices.Concat(review.Answered, r.job.Comments))))
	})
}

// unchanged reports whether a commit adds nothing to another. A merge that ends a conflict counts, even with the same files.
func (r *run) unchanged(ctx context.Context, repo *gitea.Repository, before, after string) (bool, error) {
	same, err := repo.AsOwner().SameFiles(ctx, before, after)
	base := cmp.Or(r.feedback().Conflict, &api.Branch{ID: r.target().ConflictsWith})
	if !same || err != nil || base.ID == "" {
		return same, err
	}
	// The forge lacks a tip of the user's that its base could not follow.
	if merged, _ := holds(ctx, repo, after, base.ID); !merged {
		return true, nil
	}
	return holds(ctx, repo, before, base.ID)
}

// catchUp returns the PR's head, once it has the commits that the agent made on top of it but pushed to another branch.
func (r *run) catchUp(ctx context.Context, pull review.Located, ended model.Session) (string, error) {
	last, forge := ended.Checkpoint.Head, pull.Repo.AsOwner()
	if last == "" || last == pull.HeadID || last == ended.Commit {
		return pull.HeadID, nil
	}
	extra, err := forge.Commits(ctx, last, pull.HeadID)
	if err != nil || len(extra) == 0 {
		return pull.HeadID, err
	}
	if missing, err := forge.Commits(ctx, pull.HeadID, last); err != nil || len(missing) > 0 {
		r.job.Reason = "some of the agent's work is not in the PR; `forge checkout " + ended.Name + "` gets it"
		return pull.HeadID, err
	}
	defer r.Items.Recheck(ctx, pull.Repo, ended.Name)
	return last, pull.Repo.AsAgent().Advance(context.WithoutCancel(ctx), pull.Item.Item, last)
}

func (r *run) noChange(ended model.Session) error {
	if len(ended.Dropped) > 0 {
		return problem.New("the agent dropped the work that it had done", "`forge checkpoints "+ended.Name+"` lists the states that have it.")
	}
	if ended.Checkpoint.Unpushed() {
		return problem.New("the agent changed nothing that a PR can carry",
			"It left work on another branch, in a stash or in an inner repository: `forge checkout "+ended.Name+"` gets it.")
	}
	return problem.New("the agent changed nothing", "`forge attach "+r.job.Name+"` prints what it said. Try a plainer task, or another --model.")
}

// findPull gives a job with no PR its session's open one: that of the branch that it ended on, or else the newest.
func (r *run) findPull(ctx context.Context, ended model.Session) error {
	if r.job.Pull != 0 {
		return nil
	}
	items, err := r.Items.OpenedBy(ctx, ended)
	for _, item := range items {
		if item.Kind == model.PullRequest && item.State == model.Open {
			r.job.Pull = item.ID
			if item.Head == ended.Checkpoint.Branch {
				break
			}
		}
	}
	return err
}

// openPull opens the PR that the agent did not, from the first of its branches that holds a change.
func (r *run) openPull(ctx context.Context, ended model.Session) error {
	repo, err := r.Items.Forge.Repository(ctx, ended.ForgeSlug)
	if err != nil {
		return err
	}
	refs, err := repo.AsOwner().Refs(ctx)
	if err != nil {
		return err
	}
	for _, branch := range slices.Concat([]string{ended.Checkpoint.Branch, ended.Branch}, ended.Pushed) {
		if !slices.Contains(ended.Pushed, branch) {
			continue
		}
		if same, err := r.unchanged(ctx, repo, ended.Commit, refs.ID(gitwire.BranchPrefix+branch)); err != nil {
			return err
		} else if !same {
			return r.createPull(context.WithoutCancel(ctx), repo, ended, branch)
		}
	}
	return r.noChange(ended)
}

func (r *run) createPull(ctx context.Context, repo *gitea.Repository, ended model.Session, branch string) error {
	body := "The agent left these changes without a PR, so forge opened this one."
	pull, err := repo.OpenFor(ctx, ended.Name, model.Draft{Kind: model.PullRequest, Title: review.FitTitle(r.job.Title), Body: body, Head: branch, Base: ended.Base})
	if errors.Is(err, gitea.ErrDuplicate) {
		// The forge has only now finished what the last supervisor asked for.
		if pull.Number, err = repo.AsOwner().OpenPull(ctx, branch, ended.Base); err == nil {
			err = repo.AddItem(pull.Number, ended.Name)
		}
	}
	if err != nil {
		return problem.Wrap(err, "cannot open a PR", "The work is kept: `forge checkout "+ended.Name+"` gets it.")
	}
	r.note(r.job, "the agent opened no PR, so forge opened one from "+branch)
	r.Items.PostReceipts(ctx, repo, pull.Number)
	r.job.Pull, err = review.ID(r.Store, ended.Slug, ended.ForgeSlug, pull.Number)
	return err
}

// linkIssue makes the PR say which issue it fixes. Promote turns that number into GitHub's.
func (r *run) linkIssue(ctx context.Context, pull review.Located) error {
	number, together := pull.NumberOf(r.job.Issue)
	if !together {
		return nil
	}
	if err := pull.Repo.ChangeReview(pull.Number, func(review *model.Review) { review.Fixes = number }); err != nil {
		return err
	}
	if withFixes(pull.Body, number) == pull.Body {
		return nil
	}
	return r.Items.Edit(ctx, pull, func(now model.Item) *guestapi.Edit { return &guestapi.Edit{Body: new(withFixes(now.Body, number))} })
}

// withFixes puts the line first, where nothing that the agent wrote can make it code.
func withFixes(body string, number int64) string {
	line := fmt.Sprintf("Fixes #%d", number)
	said := regexp.MustCompile(`(?im)^(?:fixes|closes|resolves) #` + fmt.Sprint(number) + `\.?\r?$`).FindStringIndex(body)
	if said != nil && !strings.ContainsAny(body[:said[0]], "`~<") {
		return body
	}
	return strings.TrimSpace(line + "\n\n" + body)
}

package job

import (
	"context"
	"fmt"
	"slices"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/supervisor/review"
	"forge/pkg/text/problem"
)

// resolveTarget points a job at an item, or fails it.
func (s *submission) resolveTarget(ctx context.Context, job *model.Job, id int64) {
	item, err := s.Items.Locate(ctx, s.slug, id)
	if err == nil {
		job.Title, _ = guestapi.CutDraft(item.Title)
		err = checkOpen(item)
	}
	if err == nil && item.Kind == model.PullRequest {
		err = s.resolvePull(job, item)
	} else if err == nil {
		job.Issue = item.ID
		if item.Review.Origin != nil {
			job.Origin = item.Review.Origin.URL()
		}
		err = s.goOnFromEarlier(ctx, job)
	}
	if err == nil && job.Begun && s.inUsersHands(job.Name) {
		err = problem.New("its session "+job.Name+" is running", "Steer it with `forge send "+job.Name+" TEXT`, or end it first.")
	}
	if err != nil {
		fail(job, err)
	}
}

func checkOpen(item review.Located) error {
	if item.State == model.Open {
		return nil
	}
	return problem.New(fmt.Sprintf("#%d is %s", item.ID, item.State), fmt.Sprintf("Name an open one, or see it with `forge open %d`.", item.ID))
}

// resolvePull gives the job the session that owns the PR's branch, since no other may push there.
func (s *submission) resolvePull(job *model.Job, pull review.Located) error {
	branch, err := pull.Repo.Branch(pull.Head)
	if err != nil {
		return err
	}
	if branch.Session == "" {
		return problem.New(fmt.Sprintf("the branch of #%d is no session's", pull.ID), "Describe the change as a task, with -p.")
	}
	owner, err := s.Store.Session(branch.Session)
	job.Pull = pull.ID
	takeOver(job, owner)
	return err
}

func takeOver(job *model.Job, owner model.Session) {
	job.Name, job.Begun = owner.Name, true
	job.From = model.BaseCommit{ForgeSlug: owner.ForgeSlug, RepositoryID: owner.RepositoryID, Base: owner.Base, Commit: owner.Commit}
}

// goOnFromEarlier keeps an issue from getting a second PR, and lets a job that was cut short go on with its work.
func (s *submission) goOnFromEarlier(ctx context.Context, job *model.Job) error {
	history, err := s.Store.JobsOnIssue(job.Slug, job.Issue, job.Origin)
	if err != nil {
		return err
	}
	for _, earlier := range slices.Backward(history) {
		if !earlier.Begun {
			continue
		}
		if repo, err := s.Items.Forge.Repository(ctx, earlier.From.ForgeSlug); err != nil || repo.ID != earlier.From.RepositoryID {
			continue // Its numbers are another forge's.
		}
		owner, err := s.Store.Session(earlier.Name)
		if err != nil || owner.RepositoryID != earlier.From.RepositoryID || !owner.HasWork() {
			return err
		}
		if earlier.Pull != 0 {
			pull, err := s.Items.Locate(ctx, s.slug, earlier.Pull)
			if err != nil || pull.State != model.Open {
				return nil // A PR that is gone is no reason not to begin again.
			}
		}
		job.Issue = earlier.Issue
		takeOver(job, owner)
		if earlier.Step != model.Working {
			job.Pull = earlier.Pull
		}
		break
	}
	return nil
}

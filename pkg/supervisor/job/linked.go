package job

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/review"
	"forge/pkg/text/problem"
)

// Linked answers api.Linked. It leaves a bad target to Submit.
func (q *Queue) Linked(ctx context.Context, slug string, targets []api.Target) ([]api.LinkedPull, error) {
	linked, err := q.Items.Linked(ctx, slug)
	pulls := make([]api.LinkedPull, len(targets))
	if err != nil || len(linked) == 0 {
		return pulls, err
	}
	for i, target := range targets {
		id := target.ID
		for _, other := range slices.Sorted(maps.Keys(linked)) {
			if target.GitHub != nil && linked[other].Origin == target.GitHub.Origin {
				id = other
			}
		}
		if id == 0 {
			continue
		}
		pull, err := q.Items.Locate(ctx, slug, id)
		if on, isLinked := linked[pull.ID]; err == nil && isLinked {
			if pulls[i], err = q.describeLinked(ctx, pull, on); err != nil {
				return nil, err
			}
		}
	}
	return pulls, ctx.Err()
}

func (q *Queue) describeLinked(ctx context.Context, pull review.Located, on model.OutsidePull) (api.LinkedPull, error) {
	linked := api.LinkedPull{ID: pull.ID, Title: pull.Title, Open: pull.State == model.Open, On: on}
	branch, err := pull.Repo.Branch(pull.Head)
	if err != nil {
		return linked, err
	}
	owner, err := q.Store.Session(branch.Session)
	if err != nil {
		return linked, err
	}
	linked.Session = owner.Name
	anew := "`forge auto " + on.URL() + "` starts a new session from the branch on GitHub."
	switch {
	case owner.Name == "" || owner.RepositoryID != pull.Repo.ID || pull.LacksCommits():
		linked.Ended = problem.From(problem.New(fmt.Sprintf("the session of #%d has been pruned", pull.ID), anew))
	case !linked.Open && !reopens(pull):
		linked.Ended = problem.From(problem.New(fmt.Sprintf("#%d is %s", pull.ID, pull.State), anew))
	}
	linked.Busy = q.inUsersHands(owner.Name) || slices.ContainsFunc(q.active(), func(job model.Job) bool {
		return job.Name == owner.Name && job.Pull == pull.ID && job.State.AtWork()
	})
	open, err := pull.OpenComments(ctx)
	linked.Requested = len(open) > 0 || pull.Review.GivenUp
	return linked, err
}

// reopens reports whether a job may reopen a PR, which it does only for one that has been promoted.
func reopens(pull review.Located) bool {
	promotion := pull.Review.Promotion
	return pull.Kind == model.PullRequest && pull.State == model.Closed && promotion != nil && promotion.Number != 0
}

// resolveOutside points a job at the head of a PR that forge did not make. A job that was cut short there goes on.
func (s *submission) resolveOutside(ctx context.Context, job *model.Job, pull api.Feedback) {
	job.Title, job.Origin, job.From = review.FitTitle(pull.Title), pull.URL(), *pull.From
	earlier := *job
	if err := s.goOnFromEarlier(ctx, &earlier); err != nil {
		fail(job, err)
	} else if s.Name == "" && earlier.From == job.From && !s.inUsersHands(earlier.Name) {
		*job = earlier
	}
}

package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api/wire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/review"
	"forge/pkg/text/checklog"
	"forge/pkg/text/problem"
)

// maxSaid bounds an agent's last words, as a comment.
const maxSaid = 20_000

// reviewerName is new for each turn, because a reviewer always starts afresh.
func (r *run) reviewerName() string { return fmt.Sprintf("review-%d-%d", r.job.ID, r.job.Turn) }

// review has a second agent read the PR. What it prints is its review, unless it has commented.
func (r *run) review(ctx context.Context) (model.Step, error) {
	pull, err := r.locate(ctx, r.job.Pull)
	if err != nil {
		return finished, err
	}
	from, err := pull.BaseCommit(ctx)
	if err != nil {
		return finished, err
	}
	launch := r.launch()
	launch.Plan, launch.Model = true, cmp.Or(r.order.ReviewModel, launch.Model)
	launch.Turn.Reviews, launch.Turn.Fork = pull.Number, from.Fork
	ended, err := r.turn(ctx, r.reviewerName(), launch, &from)
	if err != nil {
		return finished, err
	}
	if err := r.failureOf(ended, "the reviewing agent"); err != nil {
		return r.afterFailure(ctx, ended, err)
	}
	comments, err := pull.Repo.AsOwner().Comments(ctx, pull.Number)
	if err != nil {
		return finished, err
	}
	label := gitea.ModelReviewLabel(ended.Name, ended.Runs[0])
	var said string
	for _, comment := range comments {
		if gitea.IsReport(comment, label) {
			said += gitea.ModelsWords(label, comment.Body) + "\n\n"
		}
	}
	if said == "" {
		if said = r.lastWords(ended); said == "" {
			return r.afterFailure(ctx, ended, problem.New("the reviewing agent said nothing", "Try another --review-model."))
		}
		if err := pull.Repo.AsOwner().Comment(ctx, pull.Number, gitea.ModelReview(label, said)); err != nil {
			return finished, err
		}
	}
	r.job.Reviewed = true
	return r.ask(model.Answering, answerPrompt(pull.Item, said))
}

func (r *run) lastWords(ended model.Session) string {
	return checklog.Shorten(strings.ToValidUTF8(strings.TrimSpace(r.Sessions.LastOutput(ended.Name, wire.Data)), ""), maxSaid)
}

// postAnswer makes what the agent printed its answer to the review, unless it has commented since.
func (r *run) postAnswer(ctx context.Context, pull review.Located, ended model.Session) error {
	r.job.Tries++
	comments, err := pull.Repo.AsOwner().Comments(ctx, pull.Number)
	if err != nil {
		return err
	}
	for _, comment := range slices.Backward(comments) {
		if gitea.IsReport(comment, gitea.ModelReviewHeading) {
			break
		}
		if comment.Author != gitea.Owner && comment.Author != gitea.Reviewer {
			return nil
		}
	}
	if said := r.lastWords(ended); said != "" {
		return pull.Repo.AsAgent().Comment(ctx, pull.Number, said)
	}
	return nil
}

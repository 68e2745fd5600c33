package job

import (
	"context"
	"fmt"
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

// feedback is what the command has read on GitHub, less what a turn has dealt with. It is empty for other targets.
func (r *run) feedback(answered ...string) api.Feedback {
	if r.target().GitHub == nil {
		return api.Feedback{}
	}
	feedback := *r.target().GitHub
	feedback.Notes = slices.DeleteFunc(slices.Clone(feedback.Notes), func(note api.Note) bool {
		return slices.Contains(answered, note.Key)
	})
	return feedback
}

// reopen makes a promoted PR ready for the job's first turn, and shows in it what GitHub has said.
func (r *run) reopen(ctx context.Context) error {
	if r.job.Turn > 0 || r.job.Pull == 0 || r.target().GitHub == nil {
		return nil
	}
	pull, err := r.Items.Locate(ctx, r.job.Slug, r.job.Pull)
	if err == nil && reopens(pull) {
		pull, err = r.Items.Reopen(ctx, r.job.Slug, pull.ID)
	}
	if err != nil || pull.State != model.Open {
		return err
	}
	return r.showFeedback(ctx, pull)
}

// showFeedback copies the feedback into a comment, once. It is the owner's, so no agent can change it.
func (r *run) showFeedback(ctx context.Context, pull review.Located) error {
	feedback := r.feedback(pull.Review.Answered...)
	var parts []string
	for _, p := range feedbackPassages(feedback) {
		parts = append(parts, p.heading+":\n\n"+gitea.Verbatim(p.text))
	}
	if len(parts) == 0 {
		return nil
	}
	body := "**Outside text**, copied from " + feedback.URL() + ".\n\n" + strings.Join(parts, "\n\n")
	comments, err := pull.Repo.AsOwner().Comments(ctx, pull.Number)
	if err != nil || slices.Contains(comments, guestapi.Comment{Author: gitea.Owner, Body: body}) {
		return err
	}
	return pull.Repo.AsOwner().Comment(ctx, pull.Number, body)
}

// linkOutside ties the job's new PR to the one on GitHub that it started from.
func (r *run) linkOutside(ctx context.Context) error {
	feedback := r.feedback()
	if feedback.From == nil || r.job.Pull == 0 {
		return nil
	}
	pull, err := r.Items.Locate(ctx, r.job.Slug, r.job.Pull)
	if err != nil || pull.Review.Onto != nil {
		return err
	}
	if err := r.showFeedback(ctx, pull); err != nil {
		return err
	}
	return pull.Repo.ChangeReview(pull.Number, func(review *model.Review) { review.Onto = &feedback.OutsidePull })
}

// holds reports whether a commit is in the history of another.
func holds(ctx context.Context, repo *gitea.Repository, tip, commit string) (bool, error) {
	beyond, err := repo.AsOwner().Commits(ctx, commit, tip)
	return err == nil && len(beyond) == 0, err
}

// conflictLeft returns the base, on GitHub or the user's own, that the PR has yet to take in, or nil.
func (r *run) conflictLeft(ctx context.Context, pull review.Located) (*api.Branch, error) {
	base := r.feedback().Conflict
	if tip := r.target().ConflictsWith; base == nil && tip != "" {
		// A base that could not be brought up to date leaves the agent nothing to take in.
		if arrived, _ := holds(ctx, pull.Repo, gitwire.BranchPrefix+pull.Base, tip); arrived {
			base = &api.Branch{Name: pull.Base, ID: tip}
		}
	}
	if base == nil {
		return nil, nil
	}
	if merged, err := holds(ctx, pull.Repo, pull.HeadID, base.ID); merged || err != nil {
		return nil, err
	}
	return base, nil
}

// checkHistory fails a job whose agent has rewritten commits that forge may not replace on GitHub.
func (r *run) checkHistory(ctx context.Context, pull review.Located) error {
	feedback := r.feedback()
	if !feedback.Shared {
		return nil
	}
	if kept, err := holds(ctx, pull.Repo, pull.HeadID, feedback.Head); kept || err != nil {
		return err
	}
	return problem.New("the agent has rewritten commits of "+feedback.URL()+", whose branch is not forge's alone",
		fmt.Sprintf("`forge auto %d` merges them in again.", pull.ID))
}

// closeUnchanged closes a promoted PR again if it has nothing that GitHub lacks, and reports whether it did.
func (r *run) closeUnchanged(ctx context.Context, pull review.Located) (bool, error) {
	promotion := pull.Review.Promotion
	if promotion == nil || !promotion.Concluded {
		return false, nil
	}
	onGitHub := promotion.Content
	onGitHub.Head = r.feedback().Head
	if pull.Content() != onGitHub {
		return false, nil
	}
	if _, err := r.Items.Close(ctx, r.job.Slug, pull.ID); err != nil {
		return false, err
	}
	r.job.Remedy += fmt.Sprintf(" #%d is closed again, and `forge auto %[1]d` tries once more.", pull.ID)
	return true, nil
}

package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/git/inspect"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
	"forge/pkg/supervisor/proof"
	"forge/pkg/supervisor/review"
	"forge/pkg/text/checklog"
	"forge/pkg/text/issueref"
	"forge/pkg/text/problem"
)

const maxTries = 3

// check runs the user's check, if there is one, and decides what follows.
func (r *run) check(ctx context.Context) (model.Step, error) {
	pull, err := r.locate(ctx, r.job.Pull)
	if err != nil {
		return finished, err
	}
	// A model that cannot fix its change may undo it.
	if empty, err := r.unchanged(ctx, pull.Repo, cmp.Or(pull.MergeBase, r.job.From.Commit), pull.HeadID); err != nil {
		return finished, err
	} else if empty {
		return finished, problem.New(fmt.Sprintf("PR #%d no longer changes any file", pull.ID), "Close it, and try a plainer task or another --model.")
	}
	if err := r.checkHistory(ctx, pull); err != nil {
		return finished, err
	}
	r.job.Before = pull.HeadID
	flaws, err := r.flaws(ctx, pull)
	if err != nil {
		return finished, problem.Wrap(err, fmt.Sprintf("cannot read the changes of PR #%d", pull.ID), fmt.Sprintf("Look at it with `forge review %d`.", pull.ID))
	}
	if len(flaws) > 0 {
		return r.mend(pull, flaws)
	}
	mended := r.job.Flaws != ""
	r.job.Flaws = ""
	if r.order.Check.Command != "" {
		result, err := r.resultOn(ctx, pull)
		if err != nil {
			return finished, problem.Wrap(err, "cannot run the check", fmt.Sprintf("Try `forge check %d`.", pull.ID))
		}
		r.job.Check, r.job.Proof = result.State, result.Proof
		if result.State != model.CheckPassed {
			failure := result.Detail + checklog.Fingerprint(result.Log)
			if reason := whyGiveUp(result, failure == r.job.Failure, r.job.Tries); reason != "" {
				return finished, problem.New(reason, r.readLog())
			}
			r.job.Failure, r.job.Reason = failure, ""
			return r.ask(model.Fixing, fixPrompt(pull.Item, result))
		}
		// A job that was only to run the check gives no turn for this.
		if isWeak := result.Proof == model.Unproved || result.Proof == model.Weakened; isWeak && !r.job.Proving && r.job.Tries > 0 {
			r.job.Proving, r.job.Tries, r.job.Failure = true, 0, ""
			return r.ask(model.Proving, proofPrompt(pull.Item, result))
		}
	}
	if pull.Review.GivenUp && (r.order.Check.Command != "" || r.job.Tries > 0 || mended) {
		if err := r.setDraft(ctx, pull, false); err != nil {
			return finished, err
		}
	}
	r.job.Tries, r.job.Failure = 0, ""
	if r.order.Review && !r.job.Reviewed && r.job.Attempts == 0 {
		r.job.Reason = ""
		return r.ask(model.Reviewing, reviewPrompt(pull.Item))
	}
	return finished, nil
}

// resultOn does not check a commit again that has passed the same check.
func (r *run) resultOn(ctx context.Context, pull review.Located) (model.Check, error) {
	known := cmp.Or(pull.Review.CheckOn(pull.HeadID), &model.Check{})
	isWhole := r.order.Check.NoProof || (known.Sought() && known.ProofDetail != proof.Unfinished)
	if known.State == model.CheckPassed && known.Command == r.order.Check.Command && isWhole {
		return *known, nil
	}
	return r.Items.Check(ctx, pull, func(on model.BaseCommit, author string) (model.Check, error) {
		return r.Sessions.Checker.Check(ctx, r.caller(), r.order.Images, r.checkSpec(), on, author)
	})
}

func (r *run) checkSpec() api.CheckSpec {
	return api.CheckSpec{CheckCommand: r.order.Check, Launch: r.baseLaunch().ForCheck(agent.Shell()), Folder: r.order.Folder}
}

// whyGiveUp is empty if the agent may try again.
func whyGiveUp(result model.Check, sameAsLast bool, tries int) string {
	switch {
	case result.State == model.CheckBroken:
		return "the check " + result.Detail
	case sameAsLast:
		return "the check failed twice in the same way"
	case tries >= maxTries:
		return fmt.Sprintf("the check still fails after %d tries", maxTries)
	}
	return ""
}

func (r *run) readLog() string {
	return fmt.Sprintf("`forge review %d` shows its output, and `forge auto %[1]d` tries again.", r.job.Pull)
}

// commentOnFailure says on the PR of a failed job why it failed. Work that is unfinished or fails the check becomes a draft.
func (r *run) commentOnFailure(ctx context.Context) {
	if r.job.Pull == 0 {
		return
	}
	pull, err := r.locate(ctx, r.job.Pull)
	if err != nil {
		return
	}
	err = pull.Repo.AsOwner().Comment(ctx, pull.Number, "**forge gave up**, while "+string(r.job.Step)+":\n\n"+gitea.Verbatim(r.job.Reason))
	closed := false
	if err == nil {
		closed, err = r.closeUnchanged(ctx, pull)
	}
	if err == nil && !closed && (slices.Contains([]model.Step{model.Working, model.Checking, model.Fixing, model.Mending}, r.job.Step) || r.job.Check == model.CheckFailed) {
		err = r.setDraft(ctx, pull, true)
	}
	if err != nil {
		r.Log.Error("cannot say on a PR why its job failed", "job", r.job.Name, "error", err)
	}
}

// setDraft sets GivenUp only if the PR was not a draft already, so that forge never undoes someone else's draft.
func (r *run) setDraft(ctx context.Context, pull review.Located, draft bool) error {
	changed := false
	err := r.Items.Edit(ctx, pull, func(now model.Item) *guestapi.Edit {
		title, isDraft := guestapi.CutDraft(now.Title)
		changed = isDraft != draft
		if !changed {
			return nil
		}
		if draft {
			title = guestapi.DraftPrefix + review.FitTitle(title)
		}
		return &guestapi.Edit{Title: title}
	})
	if err != nil || (draft && !changed) {
		return err
	}
	return pull.Repo.ChangeReview(pull.Number, func(review *model.Review) { review.GivenUp = draft })
}

// maxFlaws bounds how many flaws of each kind a prompt lists.
const maxFlaws = 20

// flaws lists what fails a job even if its check passes. It reads the forge, because the agent controls the sandbox.
func (r *run) flaws(ctx context.Context, pull review.Located) ([]string, error) {
	markers, err := conflictMarkers(ctx, pull)
	if err != nil {
		return nil, err
	}
	if base, err := r.conflictLeft(ctx, pull); err != nil {
		return nil, err
	} else if base != nil {
		markers = slices.Insert(markers, 0, "it still conflicts with its base, because origin/"+base.Name+" is not merged")
	}
	phrases, err := r.closingPhrases(ctx, pull)
	return slices.Concat(markers[:min(len(markers), maxFlaws)], phrases[:min(len(phrases), maxFlaws)]), err
}

func conflictMarkers(ctx context.Context, pull review.Located) ([]string, error) {
	forge := pull.Repo.AsOwner()
	if _, err := forge.Compared(ctx, pull.Item.Item); err != nil {
		return nil, err
	}
	diff, err := forge.Diff(ctx, pull.Number, "diff")
	if err != nil {
		return nil, err
	}
	defer func() { _ = diff.Close() }()
	warnings, err := inspect.MarkersInDiff(diff)
	var found []string
	for _, warning := range warnings {
		found = append(found, fmt.Sprintf("%.200q has a conflict marker on line %d", warning.Path, warning.Line))
	}
	return found, err
}

// closingPhrases finds the commit messages that promote would refuse.
func (r *run) closingPhrases(ctx context.Context, pull review.Located) ([]string, error) {
	commits, err := pull.Repo.AsOwner().Log(ctx, pull.Item.Item)
	commits = slices.DeleteFunc(commits, func(c guestapi.Commit) bool { return len(issueref.Phrases(c.Detail.Message)) == 0 })
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	details, err := r.Items.Examine(ctx, r.job.Slug, pull.ID)
	if err != nil {
		return nil, err
	}
	numbers, tips := details.Numbers(""), details.UserTips
	if head := r.feedback().Head; head != "" {
		tips = append(tips, head)
	}
	var found []string
	for _, commit := range commits {
		phrases := numbers.Phrases(commit.Detail.Message)
		if len(phrases) == 0 || slices.ContainsFunc(pull.Review.Added, func(added model.Added) bool { return added.ID == commit.ID }) {
			continue
		}
		settled, err := isSettled(ctx, pull.Repo, tips, commit.ID)
		if err != nil {
			return nil, err
		}
		if !settled {
			found = append(found, fmt.Sprintf("the message of commit %.10s says %.100q, with a number of the forge's", commit.ID, phrases[0]))
		}
	}
	return found, nil
}

// isSettled reports whether a commit is on one of tips: a branch of the user's, or GitHub's. The agent must not reword it.
func isSettled(ctx context.Context, repo *gitea.Repository, tips []string, commit string) (bool, error) {
	for _, tip := range tips {
		if held, err := holds(ctx, repo, tip, commit); held || err != nil {
			return held, err
		}
	}
	return false, nil
}

// mend gives the agent one turn for a PR's flaws, and fails the job if it has had that turn.
func (r *run) mend(pull review.Located, flaws []string) (model.Step, error) {
	hadTurn := r.job.Flaws != ""
	r.job.Flaws = strings.Join(flaws, "; ")
	if hadTurn {
		return finished, r.unmended()
	}
	r.job.Reason = ""
	return r.ask(model.Mending, mendPrompt(pull.Item, flaws))
}

// unmended is the failure of a job whose PR still has its flaws. A later round gets a turn for them again.
func (r *run) unmended() error {
	cause := fmt.Sprintf("the agent did not mend PR #%d: %s", r.job.Pull, r.job.Flaws)
	r.job.Flaws = ""
	return problem.New(cause, fmt.Sprintf("`forge auto %d` tries again, and `forge checkout %[1]d` gets the work.", r.job.Pull))
}

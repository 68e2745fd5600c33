package job

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/git/inspect"
	"forge/pkg/model"
	"forge/pkg/supervisor/review"
	"forge/pkg/text/issueref"
	"forge/pkg/text/problem"
)

// maxFlaws bounds how many of each kind are named.
const maxFlaws = 20

// flaws lists what no job may succeed with, whatever the check says. It goes by the forge, and not by the sandbox.
func (r *run) flaws(ctx context.Context, pull review.Located) ([]string, error) {
	markers, err := conflictMarkers(ctx, pull)
	if err != nil {
		return nil, err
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
	numbers := details.Numbers("")
	var found []string
	for _, commit := range commits {
		phrases := numbers.Phrases(commit.Detail.Message)
		if len(phrases) == 0 {
			continue
		}
		users, err := isUsers(ctx, pull, details, commit.ID)
		if err != nil {
			return nil, err
		}
		if !users {
			found = append(found, fmt.Sprintf("the message of commit %.10s says %.100q, with a number of the forge's", commit.ID, phrases[0]))
		}
	}
	return found, nil
}

// isUsers reports whether a commit is on a branch of the user's, which the agent has merged.
func isUsers(ctx context.Context, pull review.Located, details api.ItemDetails, commit string) (bool, error) {
	for _, tip := range details.UserTips {
		if beyond, err := pull.Repo.AsOwner().Commits(ctx, commit, tip); err != nil || len(beyond) == 0 {
			return err == nil, err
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

package gitea

import (
	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/model"
)

func (a Actor) issueFacts(issue *sdk.Issue) model.Facts {
	facts := model.Facts{Author: a.forge.role(issue.Poster), Milestone: orZero(issue.Milestone).Title, Created: issue.Created, Updated: issue.Updated, Closed: issue.Closed}
	for _, label := range issue.Labels {
		facts.Labels = append(facts.Labels, model.Label{Name: label.Name, Description: label.Description, Color: label.Color})
	}
	for _, user := range issue.Assignees {
		facts.Assignees = append(facts.Assignees, a.forge.role(user))
	}
	return facts
}

func (a Actor) pullFacts(pull *sdk.PullRequest) model.Facts {
	facts := a.issueFacts(&sdk.Issue{
		Poster: pull.Poster, Labels: pull.Labels, Assignees: pull.Assignees, Milestone: pull.Milestone,
		Created: orZero(pull.Created), Updated: orZero(pull.Updated), Closed: pull.Closed,
	})
	facts.Merged, facts.MergeCommit, facts.BaseID = pull.Merged, orZero(pull.MergedCommitID), orZero(pull.Base).Sha
	facts.Additions, facts.Deletions, facts.ChangedFiles = orZero(pull.Additions), orZero(pull.Deletions), orZero(pull.ChangedFiles)
	return facts
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

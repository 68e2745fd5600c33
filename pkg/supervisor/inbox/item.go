package inbox

import (
	"fmt"
	"strconv"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/review"
)

// itemEntry is for an item that no job works on. failure is its last job, if that failed.
func itemEntry(item review.Brief, failure *model.Job, hasFix bool) (entry api.InboxEntry, waits bool) {
	entry = api.InboxEntry{
		Title: item.Title, ID: item.ID, Page: gitea.ItemPath(item.Slug, item.Item.Item), Session: item.Session, Since: item.Updated,
	}
	if failure != nil && standsAlone(item, *failure) {
		entry.Kind, entry.Why, entry.Session = api.InboxFailed, "the job failed: "+failure.Reason, failure.Name
		entry.Next = []string{"logs", failure.Name}
		return entry, true
	}
	if !item.Waiting() || item.LacksCommits() {
		return entry, false
	}
	entry.Kind, entry.Why = decide(item, failure, hasFix)
	entry.Why += proofNote(item.Review.CheckOn(item.HeadID))
	entry.Next = []string{"review", strconv.FormatInt(item.ID, 10)}
	if entry.Kind == api.InboxPromote {
		entry.Next[0] = "promote"
	}
	return entry, entry.Kind != ""
}

// proofNote only adds to an entry's words. A proof is evidence, and changes nobody's turn.
func proofNote(check *model.Check) string {
	switch {
	case check == nil || check.Word() == "":
		return ""
	case check.Flaky:
		return " (flaky check)"
	}
	return " (proof: " + check.Word() + ")"
}

// standsAlone reports whether a failure is listed though its item has nothing to review: an open issue, or a PR that was promoted before it.
func standsAlone(item review.Brief, failure model.Job) bool {
	if item.Kind == model.Issue {
		return item.State == model.Open
	}
	verdict := item.Review.Verdict
	return item.Promoted() && !item.Waiting() && item.Review.Promotion.ConcludedAt.Before(failure.QueuedAt) &&
		(verdict == nil || verdict.At.Before(failure.EndedAt))
}

// decide is for an item that has something left to go to GitHub. It gives no kind if the next step is not the user's.
func decide(item review.Brief, failure *model.Job, hasFix bool) (api.InboxKind, string) {
	standing, promotion, check := item.Standing, item.Review.Promotion, item.Review.CheckOn(item.HeadID)
	switch {
	case promotion != nil && !promotion.Concluded && promotion.Content == item.Content() && !standing.Blocked():
		return api.InboxPromote, "its promotion was cut short"
	case item.State == model.Closed:
		return "", ""
	case item.State == model.Merged && !standing.Blocked():
		return api.InboxPromote, "merged in the forge only, and not promoted"
	case failure != nil && item.State == model.Open && !dealtWith(item, *failure):
		return api.InboxFailed, "the job failed: " + failure.Reason
	case check != nil && check.State != model.CheckPassed && standing.State == api.Approved:
		return api.InboxFailed, "approved, but the check " + check.Detail
	case check != nil && check.State != model.CheckPassed:
		return api.InboxFailed, "the check " + check.Detail
	case item.Revised():
		return api.InboxRevised, "revised since you requested changes"
	case standing.Blocked() && standing.From != item.ID:
		return api.InboxReview, fmt.Sprintf("held back: %s on #%d, which has some of the same commits", standing.State, standing.From)
	case standing.State == api.Voided:
		return api.InboxRevised, "changed since you approved it"
	case standing.State == api.ChangesRequested:
		return "", ""
	case standing.State == api.Approved:
		return api.InboxPromote, "approved, and not promoted"
	case promotion != nil && promotion.Published:
		return api.InboxRevised, "changed since you promoted it"
	case item.Kind == model.Issue && (item.Session == "" || hasFix):
		return "", ""
	case item.Kind == model.Issue:
		return api.InboxReview, "the agent opened this issue"
	case check != nil:
		return api.InboxReview, "ready for review, and the check passed"
	}
	return api.InboxReview, "ready for review"
}

// dealtWith reports whether a PR has had a verdict since its job failed, or has passed the check that it had not.
func dealtWith(item review.Brief, failure model.Job) bool {
	if check := item.Review.CheckOn(item.HeadID); check != nil && check.State == model.CheckPassed && failure.Check != model.CheckPassed {
		return true
	}
	verdict := item.Review.Verdict
	// A job that watches its PR ends only after the approval.
	return item.Standing.State == api.Approved || (verdict != nil && !failure.EndedAt.IsZero() && verdict.At.After(failure.EndedAt))
}

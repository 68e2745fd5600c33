package page

import (
	"cmp"
	"fmt"

	"forge/pkg/api"
	"forge/pkg/model"
)

// verdictBadge is the one name that lists and the panel have for where an item stands.
func verdictBadge(item api.Summary) badge {
	switch state := item.Standing.State; {
	case item.Promoted:
		return badge{good, "Promoted"}
	case state == api.Approved:
		return badge{good, "Approved"}
	case state == api.Voided:
		return badge{bad, "Approval void"}
	case state == api.ChangesRequested && item.Revised:
		return badge{busy, "Your turn"}
	case state == api.ChangesRequested:
		return badge{warn, "Changes requested"}
	}
	return badge{plain, "Not reviewed"}
}

func checkBadge(state model.CheckState) badge {
	if state == model.CheckPassed {
		return badge{good, "check passed"}
	}
	return badge{bad, "check " + string(state)}
}

func proofBadge(evidence model.Evidence) badge {
	switch {
	case evidence.Alarming():
		return badge{bad, evidence.Word()}
	case evidence.Proof == model.Proved:
		return badge{good, evidence.Word()}
	}
	return badge{plain, cmp.Or(evidence.Word(), "no proof")}
}

// verdict is where an item stands, why, and the command that takes it further.
type verdict struct {
	badge
	Why string
	// Next is the name of a command that takes the item's number, or empty.
	Next string
	// Link is the item's page on GitHub, if it has one.
	Link string
}

// verdictOf takes the standing from the item, where an objection to any of its commits counts.
func verdictOf(item api.Item) verdict {
	promotion := cmp.Or(item.Review.Promotion, new(model.Promotion))
	summary := api.Summary{Standing: item.Standing, Revised: item.Revised(), Promoted: item.Promoted()}
	v := verdict{badge: verdictBadge(summary), Link: promotion.URL}
	v.Why, v.Next = explain(item)
	switch {
	case summary.Promoted:
	case item.State == model.Closed && !item.Waiting():
		v.badge, v.Why, v.Next = badge{plain, "Closed"}, "Nothing of it has gone to GitHub.", "reopen"
		if promotion.Published {
			v.Why = "GitHub has an earlier state of it."
		}
	case item.State == model.Merged:
		v.Why += " It was merged in the forge only, which gave nothing to your repository or to GitHub."
	case item.Kind == model.Issue && item.Review.Receipt == nil && item.Standing.State == api.Unreviewed:
		v.badge, v.Why, v.Next = badge{plain, "Open"}, "An agent can make a PR from this issue.", "auto"
	}
	if origin := item.Review.Origin; origin != nil {
		v.Link = origin.URL()
	}
	return v
}

func explain(item api.Item) (why, next string) {
	decide := "Decide with Review, under Files Changed."
	if item.Kind == model.Issue || item.State != model.Open {
		decide = "Decide in the terminal."
	}
	switch state := item.Standing.State; {
	case item.Promoted() && item.Waiting():
		return "Its promotion was cut short after GitHub had it.", "promote"
	case item.Promoted():
		return "GitHub has it as it is here. " + item.Review.Promotion.PublishedAs.Sentence(), ""
	case state == api.Approved:
		return "The approval covers it as it is now. Any change voids that.", "promote"
	case state == api.Unreviewed:
		return decide, "review"
	case item.Standing.From != item.ID:
		return fmt.Sprintf("That verdict was given on #%d, which has some of the same commits. %s", item.Standing.From, decide), "review"
	}
	changed := item.Review.Verdict.On.Differences(item.Content())
	switch {
	case item.Standing.State == api.Voided && changed == "":
		return "It was changed after you approved it, or may have been. " + decide, "review"
	case item.Standing.State == api.Voided:
		return "The " + changed + " changed after you approved it. " + decide, "review"
	case item.Revised():
		return "The " + changed + " changed after you asked for changes. " + decide, "review"
	}
	return "A revision gives the agent your comments.", "auto"
}

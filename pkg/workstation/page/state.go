package page

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/checklog"
	"forge/pkg/workstation/inbox"
	"forge/pkg/workstation/proposal"
)

// maxLog is how much of a failed check's log the panel has.
const maxLog = 4 << 10

// state is the part of a panel that stays live.
type state struct {
	verdict
	// Digest is that of the item's content.
	Digest, Command string
	Facts           []fact
}

// fact is one row under the verdict.
type fact struct {
	Label string
	Badge badge
	// Code goes before Text.
	Code, Text string
	// Names are listed under Text.
	Names []string
	// Quote is folded away behind the word Fold.
	Fold, Quote string
	Command     string
}

func stateOf(item subject, drift proposal.Drift) state {
	about := func(name string) string { return inbox.Command(item.title.Path, name, strconv.FormatInt(item.ID, 10)) }
	now := state{verdict: verdictOf(item.Item), Digest: item.Content().Digest()}
	rebase := about("auto")
	if now.Next != "" {
		now.Command = about(now.Next)
	}
	if name := agentAtHand(item); name != "" {
		if rebase = inbox.Command(item.title.Path, "sync", name); rebase != "" {
			rebase += " && " + inbox.Command("", "send", name, fmt.Sprintf("Resolve the conflicts of PR #%d with its base, and push.", item.Number))
		}
		if now.Next == "auto" {
			now.Command = inbox.Command("", "send", name, askToRevise(item))
		}
	}
	for _, session := range item.sessions {
		job := session.Job
		if !session.JobAtWork() || session.Slug != item.link.Slug || (job.Pull != item.ID && job.Issue != item.ID) {
			continue
		}
		now.Facts = append(now.Facts, fact{Label: "Job", Badge: badge{busy, string(job.State)}, Text: job.Name + ": " + job.Status})
		now.Why, now.Command = "An agent is at work on it.", inbox.Command("", "logs", "-f", job.Name)
	}
	if item.Kind == model.PullRequest {
		now.Facts = append(now.Facts, checkFact(item.Item, about("check")))
	}
	if check := item.Review.CheckOn(item.HeadID); check != nil && check.Sought() {
		now.Facts = append(now.Facts, proofFact(check.Evidence))
	}
	if drift.Branch != "" {
		now.Facts = append(now.Facts, baseFact(drift, rebase, about("checkout")))
	}
	if receipt := item.Review.Receipt; receipt != nil {
		now.Facts = append(now.Facts, fact{Label: "Session", Text: strings.Join(append([]string{receipt.Session}, receipt.Brief()...), " · ")})
	}
	return now
}

func checkFact(item api.Item, again string) fact {
	check := item.Review.Check
	switch {
	case check == nil:
		return fact{Label: "Check", Text: "None has run."}
	case check.Commit != item.HeadID:
		text := fmt.Sprintf("An earlier commit, %.10s, %s.", check.Commit, check.State)
		return fact{Label: "Check", Badge: badge{warn, "not run on this commit"}, Text: text, Command: again}
	}
	result := fact{Label: "Check", Badge: badge{checkBadge(check.State).Tone, string(check.State)}}
	result.Code, result.Text = check.Command, fmt.Sprintf("%s, in %s.", check.Detail, time.Duration(check.Seconds)*time.Second)
	if check.State != model.CheckPassed {
		result.Fold, result.Quote = "Its log", checklog.Shorten(check.Log, maxLog)
	}
	return result
}

func proofFact(evidence model.Evidence) fact {
	return fact{
		Label: "Proof", Badge: proofBadge(evidence), Text: evidence.ProofDetail + ".", Names: evidence.ProofNames,
		Fold: "The run that failed", Quote: checklog.Shorten(evidence.ProofLog, maxLog),
	}
}

func baseFact(drift proposal.Drift, byAgent, byHand string) fact {
	base := fact{Label: "Base", Text: "Up to date with your " + drift.Branch + "."}
	if drift.Behind == 0 {
		return base
	}
	base.Badge, base.Text = badge{warn, "behind"}, drift.Fact()+"."
	switch {
	case len(drift.Conflicts) == 0:
	case drift.Stuck:
		base.Badge, base.Command = badge{bad, "conflicts"}, byHand
		base.Text += " No agent can resolve that, so rebase it yourself."
	default:
		base.Badge, base.Command = badge{bad, "conflicts"}, byAgent
	}
	return base
}

package gitea

import (
	"context"
	"fmt"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/text/checklog"
	"forge/pkg/text/ui"
)

// What starts the owner's comments. No agent can write as the owner, so a comment with one of these is what it says.
const (
	ReceiptHeading     = "**Receipt from forge**"
	AttemptsHeading    = "**Attempts**"
	CheckHeading       = "**Check "
	ModelReviewHeading = "**A model's review, which is no approval.** "
)

// IsReport reports whether a comment is the owner's, and starts with heading.
func IsReport(comment guestapi.Comment, heading string) bool {
	return comment.Author == Owner && strings.HasPrefix(comment.Body, heading)
}

// Verbatim lays text out so that none of it is read as markup.
func Verbatim(text string) string { return prefixLines("    ", text) }

// Quoted marks text as someone else's words.
func Quoted(text string) string { return prefixLines("> ", text) }

func prefixLines(prefix, text string) string {
	lineEnds := strings.NewReplacer("\r\n", "\n"+prefix, "\r", "\n"+prefix, "\n", "\n"+prefix)
	return prefix + lineEnds.Replace(strings.Trim(text, "\r\n"))
}

// PostReceipt writes or rewrites the receipt on an item's page.
func (r *Repository) PostReceipt(ctx context.Context, number int64, lines []string) error {
	// It is folded, so that it does not stand between the description and the review.
	return r.putReport(ctx, number, ReceiptHeading, "<details><summary>What the session used, reached and was refused</summary>\n\n"+
		Verbatim(strings.Join(lines, "\n"))+"\n\n</details>")
}

// PostAttempts writes or rewrites the table of a job's attempts on an item's page. The table is plain text.
func (r *Repository) PostAttempts(ctx context.Context, number int64, table string) error {
	return r.putReport(ctx, number, AttemptsHeading, Verbatim(table))
}

// AttemptsTable returns what PostAttempts was given.
func AttemptsTable(comment string) string {
	return strings.Trim(strings.ReplaceAll(strings.TrimPrefix(comment, AttemptsHeading), "\n"+Verbatim(""), "\n"), "\n")
}

// putReport keeps one comment of the owner's under a heading. No other account can edit it through the gateway.
func (r *Repository) putReport(ctx context.Context, number int64, heading, text string) error {
	if err := r.receipts.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.receipts.Release(1)
	body := heading + "\n\n" + text
	api := r.AsOwner().api(ctx)
	comments, _, err := api.ListIssueComments(Owner, r.Slug, number, sdk.ListIssueCommentOptions{})
	if err != nil {
		return err
	}
	for _, comment := range comments {
		if r.forge.role(comment.Poster) == Owner && strings.HasPrefix(comment.Body, heading) {
			if comment.Body != body {
				_, _, err = api.EditIssueComment(Owner, r.Slug, comment.ID, sdk.EditIssueCommentOption{Body: body})
			}
			return err
		}
	}
	return r.AsOwner().Comment(ctx, number, body)
}

// ModelReview is the comment that holds a model's words. A closing tag among them would end the quote, and so let it speak as forge.
func ModelReview(label, words string) string {
	return label + Quoted(strings.ReplaceAll(words, "</", "< /"))
}

// ModelsWords returns what ModelReview was given.
func ModelsWords(label, comment string) string {
	return strings.TrimPrefix(strings.ReplaceAll(strings.TrimPrefix(comment, label), "\n> ", "\n"), "> ")
}

// ModelReviewLabel is the first line of each comment that a reviewing session makes.
func ModelReviewLabel(session string, run model.Run) string {
	label := ModelReviewHeading + "Session " + session + ": " + run.Agent
	if run.Model != "" {
		label += " with " + run.Model
	}
	return label + ".\n\n"
}

// Checks returns the latest status of each name that a commit has.
func (a Actor) Checks(ctx context.Context, commit string) ([]guestapi.Check, error) {
	return everyPage(a.fromStatus, func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		// The SDK reads only the first page.
		path := fmt.Sprintf("/commits/%s/status?limit=%d&page=%d", commit, page.PageSize, page.Page)
		combined, err := getJSON[sdk.CombinedStatus](ctx, a, path, maxDetailPage)
		return combined.Statuses, nil, err
	})
}

func (a Actor) fromStatus(status *sdk.Status) guestapi.Check {
	return guestapi.Check{
		Name: status.Context, State: strings.ToUpper(string(status.State)), Description: status.Description,
		URL: a.forge.pathOf(status.TargetURL), Started: status.Created,
	}
}

// BeginCheck shows that a commit is being checked.
func (r *Repository) BeginCheck(ctx context.Context, commit string) error {
	return r.setStatus(ctx, commit, sdk.StatusPending, "running", "")
}

// AbandonCheck shows that a check came to no result.
func (r *Repository) AbandonCheck(ctx context.Context, commit string) error {
	return r.setStatus(ctx, commit, sdk.StatusError, "did not finish", "")
}

// PostCheck puts a check's log and proof on a PR's page, and gives its commit a status that links there.
func (r *Repository) PostCheck(ctx context.Context, pull model.Item, check model.Check) error {
	body := fmt.Sprintf("%s%s** on %s: it %s.\n\n%s",
		CheckHeading, check.State, check.Commit, check.Detail, Verbatim("$ "+check.Command+"\n"+check.Log))
	fragment, err := r.AsOwner().AddComment(ctx, pull.Number, body+proofReport(check.Evidence))
	if err != nil {
		return err
	}
	state := map[model.CheckState]sdk.StatusState{
		model.CheckPassed: sdk.StatusSuccess, model.CheckFailed: sdk.StatusFailure, model.CheckBroken: sdk.StatusError,
	}[check.State]
	text := check.Detail
	if check.Word() != "" {
		text += ", " + check.Word()
	}
	return r.setStatus(ctx, check.Commit, state, text, r.forge.PageLink(ItemPath(r.Slug, pull)+fragment))
}

// proofReport follows a check's log, which may have filled most of a comment.
func proofReport(evidence model.Evidence) string {
	const maxNames, maxLog = 2 << 10, 8 << 10
	if !evidence.Sought() {
		return ""
	}
	report := "\n\n**Proof.** " + evidence.Finding() + "."
	if len(evidence.ProofNames) > 0 {
		report += "\n\n" + Verbatim(checklog.Shorten(ui.Text(strings.Join(evidence.ProofNames, "\n")), maxNames))
	}
	if evidence.ProofLog != "" {
		report += "\n\nThe run that failed:\n\n" + Verbatim(checklog.Shorten(evidence.ProofLog, maxLog))
	}
	return report
}

func (r *Repository) setStatus(ctx context.Context, commit string, state sdk.StatusState, text, link string) error {
	status := sdk.CreateStatusOption{Context: "forge/check", State: state, Description: text, TargetURL: link}
	_, _, err := r.AsOwner().api(ctx).CreateStatus(Owner, r.Slug, commit, status)
	return err
}

package gitea

import (
	"context"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
)

// ReceiptHeading starts the owner's comment that holds an item's receipt.
const ReceiptHeading = "**Receipt from forge**"

// PostReceipt writes or rewrites the receipt on an item's page. No other account can edit the owner's comment through the gateway.
func (r *Repository) PostReceipt(ctx context.Context, number int64, lines []string) error {
	if err := r.receipts.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.receipts.Release(1)
	api, body := r.AsOwner().api(ctx), ReceiptHeading+"\n\n    "+strings.Join(lines, "\n    ")
	comments, _, err := api.ListIssueComments(Owner, r.Slug, number, sdk.ListIssueCommentOptions{})
	if err != nil {
		return err
	}
	for _, comment := range comments {
		if r.forge.role(comment.Poster) == Owner && strings.HasPrefix(comment.Body, ReceiptHeading) {
			if comment.Body != body {
				_, _, err = api.EditIssueComment(Owner, r.Slug, comment.ID, sdk.EditIssueCommentOption{Body: body})
			}
			return err
		}
	}
	return r.AsOwner().Comment(ctx, number, body)
}

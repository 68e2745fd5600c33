package review

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
)

// Key stands for a remark as it is worded now, with the files that edits have added.
func Key(remark guestapi.Remark) string {
	said := fmt.Appendf(nil, "%d %q %q %q", remark.At.Unix(), remark.URL, remark.Review, remark.Body)
	for _, file := range remark.Attachments {
		if file.Late {
			said = fmt.Appendf(said, " %d", file.ID)
		}
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(said))
}

// OpenComments returns what the reviewer has said on a PR that no revision has dealt with.
func (item Located) OpenComments(ctx context.Context) ([]guestapi.Remark, error) {
	remarks, err := item.Repo.AsOwner().RemarksWithFiles(ctx, item.Number)
	return item.OpenAmong(remarks), err
}

// ReadDiscussion fills in the item's attachments, and returns its remarks with theirs and with their quoted lines.
func (item *Located) ReadDiscussion(ctx context.Context) (remarks []guestapi.Remark, err error) {
	item.Attachments, remarks, err = item.Repo.AsOwner().Discussion(ctx, item.Item.Item)
	return remarks, err
}

// OpenAmong is OpenComments for remarks that have been read.
func (item Located) OpenAmong(remarks []guestapi.Remark) []guestapi.Remark {
	return stillOpen(remarks, item.Review.Answered)
}

// stillOpen leaves out others' words, and what is resolved, dismissed, answered or older than an approval.
// A comment on a line stays until it is resolved, but is no reason for a revision of its own.
func stillOpen(remarks []guestapi.Remark, answered []string) (open []guestapi.Remark) {
	for _, remark := range remarks {
		switch {
		case remark.Author != gitea.Reviewer, remark.Resolved, remark.Review == guestapi.Dismissed:
		case remark.Review == guestapi.Approved:
			open = nil
		case remark.Body == "" && len(remark.Attachments) == 0 && remark.Review != guestapi.ChangesRequested:
		case remark.Path != "" || !slices.Contains(answered, Key(remark)):
			open = append(open, remark)
		}
	}
	if !slices.ContainsFunc(open, func(remark guestapi.Remark) bool { return !slices.Contains(answered, Key(remark)) }) {
		return nil
	}
	return open
}

package gitea

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/docker/go-units"
	"golang.org/x/sync/errgroup"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

// Attachments returns those of an item's description and of its Remarks, so none of a draft or of a review that is not submitted.
func (a Actor) Attachments(ctx context.Context, number int64) ([]model.Attachment, error) {
	attached, all, err := a.withAttachments(ctx, number)
	for _, p := range all {
		attached = append(attached, p.Attachments...)
	}
	return attached, err
}

var attachmentAddress = pattern.Lazy(`^/attachments/[0-9a-f-]{36}$`)

// Download returns the content of one of an item's Attachments.
func (a Actor) Download(ctx context.Context, file model.Attachment) (io.ReadCloser, error) {
	return a.send(ctx, request{method: http.MethodGet, path: "/attachments/" + url.PathEscape(file.UUID)})
}

// withAttachments returns the attachments of an item's description, and its remarks with theirs.
func (a Actor) withAttachments(ctx context.Context, number int64) (attached []model.Attachment, all []posted, err error) {
	if all, err = a.posted(ctx, number); err != nil {
		return nil, nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	list := func(into *[]model.Attachment, of string, saved time.Time) {
		group.Go(func() error {
			found, err := getJSON[[]*sdk.Attachment](ctx, a, of+"/assets", maxDetailPage)
			if isNotFound(err) {
				return nil // The user's own forge may have attachments turned off.
			}
			*into = fromAttachments(found, saved)
			return err
		})
	}
	list(&attached, fmt.Sprint("/issues/", number), time.Time{})
	for i, p := range all {
		// Only the conversation's comments come with theirs, and only a link tells the id of a review's comment.
		if id := commentID(p.URL); id != 0 && p.review != nil {
			list(&all[i].Attachments, fmt.Sprint("/issues/comments/", id), p.saved)
		}
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	lists := [][]model.Attachment{attached}
	for _, p := range all {
		lists = append(lists, p.Attachments)
	}
	applyLimits(number, lists)
	return attached, all, nil
}

// applyLimits gives each of an item's attachments its path in a sandbox, or the reason why it has none.
func applyLimits(number int64, lists [][]model.Attachment) {
	var files []*model.Attachment
	for _, list := range lists {
		for i := range list {
			files = append(files, &list[i])
		}
	}
	slices.SortFunc(files, func(a, b *model.Attachment) int { return cmp.Compare(b.ID, a.ID) })
	room := model.MaxAttachments
	for _, file := range files {
		switch {
		case file.Size > model.MaxAttachment:
			file.Withheld = "it is larger than " + units.BytesSize(model.MaxAttachment)
		case room == 0:
			file.Withheld = fmt.Sprintf("#%d has %d newer ones", number, model.MaxAttachments)
		default:
			file.Path = guestapi.AttachmentPath(number, *file)
			room--
		}
	}
}

// fromAttachments marks as Late the files that were added after saved, unless that is zero.
func fromAttachments(found []*sdk.Attachment, saved time.Time) (files []model.Attachment) {
	for _, file := range found {
		files = append(files, model.Attachment{
			ID: file.ID, Name: model.PlainName(file.Name), Size: file.Size, UUID: file.UUID,
			Late: !saved.IsZero() && file.Created.After(saved),
		})
	}
	return files
}

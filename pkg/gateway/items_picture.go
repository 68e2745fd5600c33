package gateway

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"forge/pkg/gateway/picture"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/model/budget"
)

// attach stores a picture, and answers with its link. It shows nowhere until the session writes that link into a text.
func (g *Gateway) attach(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	release, err := g.attaching.Take(r.Context())
	if err != nil {
		return err
	}
	defer release()
	file, err := io.ReadAll(io.LimitReader(r.Body, model.MaxPicture+1))
	if err != nil {
		return err
	}
	if len(file) > model.MaxPicture {
		return picture.ErrTooLarge
	}
	// One that is refused or sent again costs as much to decode, so each counts as a post.
	if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
		return err
	}
	clean, err := picture.Reencode(r.Context(), file)
	if err != nil {
		return err
	}
	if err := g.session.Budget.Spend(budget.Pushed, int64(len(clean.Data))); err != nil {
		return err
	}
	// A picture must not exist without its entry in the record.
	link, err := repo.AsOwner().KeepPicture(context.WithoutCancel(r.Context()), g.session.Name, clean.Format, clean.Data)
	if err != nil {
		return err
	}
	g.recordAllowed(model.Event{
		Kind: model.EventPicture, Target: link, Reason: fmt.Sprintf("%d by %d", clean.Size.X, clean.Size.Y), Bytes: int64(len(clean.Data)),
	})
	sendText(w, []byte(link))
	return nil
}

package page

import (
	"context"
	"net/http"
	"strings"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
	"forge/pkg/text/problem"
)

// maxForm is far more than a message to an agent may have.
const maxForm = 1 << 20

func reviseLabel(item api.Item) string {
	switch promotion := item.Review.Promotion; {
	case item.Kind == model.Issue && item.State == model.Open:
		return "Start an agent"
	case item.Kind == model.PullRequest && (item.State == model.Open || (promotion != nil && promotion.Published)):
		return "Start a revision"
	}
	return ""
}

// serveRevision does what `forge auto N -d` does. The relay has had the user confirm it.
func (p *Pages) serveRevision(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if err := r.ParseMultipartForm(maxForm); err != nil { // #nosec G120 -- the body is bounded above
		refuse(w, r, problem.Wrap(err, "cannot read the message", "Shorten it, or attach it to a comment as a file."))
		return
	}
	item, err := p.findRequested(r)
	var said string
	if err == nil {
		// A tab that is closed must not stop the command halfway.
		said, err = p.user.Revise(context.WithoutCancel(r.Context()), item.link.Slug, item.title.Path, item.ID, strings.TrimSpace(r.FormValue("message")))
	}
	if err != nil {
		refuse(w, r, err)
		return
	}
	reply(w, relay.Prose(said))
}

package page

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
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

// agentAtHand returns the session of an open PR whose agent still runs for the user, or "". No job can take that session over.
func agentAtHand(item subject) string {
	if item.Kind == model.PullRequest && item.State == model.Open && slices.ContainsFunc(item.sessions, func(s api.SessionState) bool {
		return s.Name == item.Session && s.State == model.Running && s.Intake == model.AsPrompt && !s.JobAtWork()
	}) {
		return item.Session
	}
	return ""
}

// askToRevise is the message for such an agent.
func askToRevise(item subject) string {
	return fmt.Sprintf("Revise PR #%d as `gh pr view %[1]d --comments` asks, and push.", item.Number)
}

// serveRevision does what `forge auto N -d` does, or `forge send`. The relay has had the user confirm it.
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
		said, err = p.revise(context.WithoutCancel(r.Context()), item, strings.TrimSpace(r.FormValue("message")))
	}
	if err != nil {
		refuse(w, r, err)
		return
	}
	reply(w, relay.Prose(said))
}

func (p *Pages) revise(ctx context.Context, item subject, message string) (string, error) {
	name := agentAtHand(item)
	if name == "" {
		return p.user.Revise(ctx, item.link.Slug, item.title.Path, item.ID, message)
	}
	_, err := control.Call(ctx, item.link, api.Send, api.SendRequest{Session: name, Text: askToRevise(item) + "\n" + message})
	return "Sent to " + name + ", whose agent is still running.", err
}

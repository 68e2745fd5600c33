package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/gateway/refusal"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/model/budget"
)

func (g *Gateway) comment(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	comment, err := decode[guestapi.Comment](w, r)
	if err != nil {
		return err
	}
	item, err := namedItem(r, repo)
	if err != nil {
		return err
	}
	// A comment must not exist without its entry in the record.
	fragment, err := g.say(context.WithoutCancel(r.Context()), repo, item, comment.Body)
	if err != nil {
		return err
	}
	shown, err := g.describe(repo, item)
	if err != nil {
		return err
	}
	shown[0].URL += fragment
	return json.NewEncoder(w).Encode(shown[0])
}

// say adds a comment, and returns its fragment of the item's page.
func (g *Gateway) say(ctx context.Context, repo *gitea.Repository, item model.Item, body string) (string, error) {
	if strings.TrimSpace(body) == "" {
		return "", malformed("a comment cannot be empty", "Give it some text.")
	}
	if err := checkText("", body); err != nil {
		return "", err
	}
	author, shown := repo.AsAgent(), body
	if g.session.Reviews != 0 {
		if item.Number != g.session.Reviews {
			return "", g.onlyReviews()
		}
		// Under the owner's name, the label cannot be left out or copied.
		author, shown = repo.AsOwner(), gitea.ModelReview(g.session.Label, body)
	}
	if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
		return "", err
	}
	fragment, err := author.AddComment(ctx, item.Number, shown)
	if err == nil {
		g.allow(model.Event{Kind: model.EventComment, Target: numbered(item), Reason: body})
	}
	return fragment, err
}

func (g *Gateway) onlyReviews() *refusal.Refusal {
	return refusal.New("review", "this session only reviews", fmt.Sprintf("Use `gh pr comment %d`.", g.session.Reviews))
}

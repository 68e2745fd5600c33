package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/gateway/refusal"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/model/budget"
)

type itemChange func(context.Context, model.Item) error

// changeOwn runs change on the request's item, and answers with the result.
func (g *Gateway) changeOwn(w http.ResponseWriter, r *http.Request, repo *gitea.Repository, change itemChange) error {
	number, err := namedNumber(r)
	if err != nil {
		return err
	}
	if g.session.isApart() {
		// The usual refusal would have it comment instead, which it may not.
		item, err := g.namedItem(r, repo)
		if err := cmp.Or(err, g.session.checkWritesTo(item.Kind)); err != nil {
			return err
		}
	}
	// The reply is sent after the lock is released, because the agent could read it slowly to keep the lock held.
	if err := g.lockAndChange(context.WithoutCancel(r.Context()), repo, number, change); err != nil {
		return err
	}
	item, err := g.namedItem(r, repo)
	if err != nil {
		return err
	}
	return g.sendItem(w, repo, item, "")
}

// lockAndChange refuses an item that is closed or not the session's. No page of the forge is drawn while it changes.
func (g *Gateway) lockAndChange(ctx context.Context, repo *gitea.Repository, number int64, change itemChange) error {
	notOwn := refusal.New("item-owner", "a session edits and closes only open items that it created", "Comment on it instead.")
	if opener, err := repo.Opener(number); err != nil {
		return err
	} else if opener == "" || opener != g.session.Name {
		return notOwn
	}
	if err := repo.Showing.Acquire(ctx); err != nil {
		return err
	}
	defer repo.Showing.Unlock()
	item, err := repo.AsAgent().Item(ctx, number)
	if err != nil {
		return err
	}
	if item.State != model.Open {
		return notOwn
	}
	defer g.session.Changed(ctx, repo, g.session.Name)
	return change(ctx, item)
}

func (g *Gateway) editItem(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	edit, err := decode[guestapi.Edit](w, r)
	if err != nil {
		return err
	}
	return g.changeOwn(w, r, repo, func(ctx context.Context, item model.Item) (err error) {
		if edit.Title, err = editedTitle(item, edit); err != nil {
			return err
		}
		if err := checkText(edit.Title, *cmp.Or(edit.Body, new(""))); err != nil {
			return err
		}
		edit.Base = g.baseNamed(edit.Base)
		if edit.Base != "" {
			if item.Kind != model.PullRequest {
				return malformed("only a PR has a base", "Leave that out.")
			}
			if err := g.checkBase(repo, edit.Base); err != nil {
				return err
			}
		}
		if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
			return err
		}
		if err = repo.AsAgent().Edit(ctx, item, edit); errors.Is(err, gitea.ErrDuplicate) {
			return g.duplicate(ctx, repo, item.Head, edit.Base)
		} else if err == nil {
			g.recordAllowed(model.Event{Kind: model.EventEdit, Target: numbered(item), Reason: edit.Title})
		}
		return err
	})
}

func (g *Gateway) closeItem(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	closing, err := decode[guestapi.Comment](w, r)
	if err != nil {
		return err
	}
	return g.changeOwn(w, r, repo, func(ctx context.Context, item model.Item) error {
		if closing.Body != "" {
			if _, err := g.addComment(ctx, repo, item, closing.Body); err != nil {
				return err
			}
		}
		if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
			return err
		}
		if err := repo.AsAgent().Close(ctx, item.Number); err != nil {
			return err
		}
		g.recordAllowed(model.Event{Kind: model.EventEdit, Target: numbered(item), Reason: "closed"})
		return nil
	})
}

func (g *Gateway) comment(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	comment, err := decode[guestapi.Comment](w, r)
	if err != nil {
		return err
	}
	item, err := g.namedItem(r, repo)
	if err != nil {
		return err
	}
	// A comment must not exist without its entry in the record.
	fragment, err := g.addComment(context.WithoutCancel(r.Context()), repo, item, comment.Body)
	if err != nil {
		return err
	}
	return g.sendItem(w, repo, item, fragment)
}

// addComment returns the comment's fragment of the URL of the item's page.
func (g *Gateway) addComment(ctx context.Context, repo *gitea.Repository, item model.Item, body string) (string, error) {
	if strings.TrimSpace(body) == "" {
		return "", malformed("a comment cannot be empty", "Give it some text.")
	}
	if err := cmp.Or(g.session.checkWritesTo(item.Kind), checkText("", body)); err != nil {
		return "", err
	}
	author, shown := repo.AsAgent(), body
	if g.session.Reviews != 0 {
		if item.Number != g.session.Reviews {
			return "", g.onlyReviews()
		}
		// It is posted as the owner, so that no agent can leave the label out or imitate it.
		author, shown = repo.AsOwner(), gitea.ModelReview(g.session.Label, body)
	}
	if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
		return "", err
	}
	fragment, err := author.AddComment(ctx, item.Number, shown)
	if err == nil {
		g.recordAllowed(model.Event{Kind: model.EventComment, Target: numbered(item), Reason: body})
	}
	return fragment, err
}

func (g *Gateway) onlyReviews() *refusal.Refusal {
	return refusal.New("review", "this session only reviews", fmt.Sprintf("Use `gh pr comment %d`.", g.session.Reviews))
}

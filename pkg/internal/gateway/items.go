package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/docker/go-units"

	"forge/pkg/internal/budget"
	"forge/pkg/internal/gitea"
	"forge/pkg/internal/gitwire"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/record"
	"forge/pkg/internal/store"
)

const (
	// The forge cuts a longer title in silence. A body leaves room for a footer within GitHub's 65,536.
	maxTitle       = 255
	maxBody        = 60000
	maxItemRequest = 512 * units.KiB
)

func (g *Gateway) itemRoutes(mux *http.ServeMux) {
	mux.Handle("GET "+guestapi.ItemsPath, g.forgeRoute(record.Read, g.listItems))
	mux.Handle("POST "+guestapi.ItemsPath, g.forgeRoute(record.PR, g.createItem))
	mux.Handle("GET "+guestapi.ItemsPath+"/{number}", g.forgeRoute(record.Read, g.viewItem))
	mux.Handle("PATCH "+guestapi.ItemsPath+"/{number}", g.forgeRoute(record.Edit, g.editItem))
	mux.Handle("POST "+guestapi.ItemsPath+"/{number}/comments", g.forgeRoute(record.Comment, g.comment))
}

func (g *Gateway) listItems(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	// A list holds every body, so there is one at a time.
	release, err := g.listings.take(r.Context())
	if err != nil {
		return err
	}
	defer release()
	items, err := repo.AsAgent().Items(r.Context())
	if err != nil {
		return err
	}
	shown := make([]guestapi.Item, len(items))
	for i, item := range items {
		shown[i] = g.describe(repo, item)
	}
	return json.NewEncoder(w).Encode(shown)
}

func (g *Gateway) viewItem(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	item, err := namedItem(r, repo)
	if err != nil {
		return err
	}
	shown := g.describe(repo, item)
	if shown.Comments, err = repo.AsAgent().Comments(r.Context(), item.Number); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(shown)
}

func (g *Gateway) createItem(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	draft, err := decode[guestapi.Draft](w, r)
	if err != nil {
		return err
	}
	if strings.TrimSpace(draft.Title) == "" || (draft.Kind != guestapi.PullRequest && draft.Kind != guestapi.Issue) {
		return malformed("a PR or an issue needs a title", "Give one with --title.")
	}
	if err := checkText(draft.Title, draft.Body); err != nil {
		return err
	}
	if draft.Kind == guestapi.PullRequest && g.session.Plan {
		return refuse("plan", "this session plans, and opens no PR", "Write the plan as an issue, with `gh issue create`.")
	}
	if draft.Kind == guestapi.PullRequest {
		draft.Base = cmp.Or(g.baseNamed(draft.Base), g.session.Base)
		if err := g.checkBranches(r.Context(), repo, draft); err != nil {
			return err
		}
	}
	if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
		return err
	}
	// An item must not exist without the record of who opened it.
	item, err := repo.AsAgent().Create(context.WithoutCancel(r.Context()), draft)
	if errors.Is(err, gitea.ErrDuplicate) {
		return refuse("pr-duplicate", err.Error(), "A push updates it. `gh pr view` shows it, and `gh pr edit` changes its text.")
	}
	if err == nil {
		err = repo.AddItem(item.Number, g.session.Name)
	}
	if err != nil {
		return err
	}
	g.allow(store.Event{Kind: string(item.Kind), Target: numbered(item), Reason: item.Title})
	g.session.Opened(item.Number)
	return json.NewEncoder(w).Encode(g.describe(repo, item))
}

func numbered(item gitea.Item) string { return fmt.Sprintf("#%d", item.Number) }

func (g *Gateway) checkBranches(ctx context.Context, repo *gitea.Repository, draft guestapi.Draft) error {
	head, err := repo.Branch(draft.Head)
	if err != nil {
		return err
	}
	refs, err := repo.AsAgent().Refs(ctx)
	if err != nil {
		return err
	}
	switch id := refs.ID(gitwire.BranchPrefix + draft.Head); {
	case id == gitwire.ZeroID || head.Session != g.session.Name:
		return refuse("pr-head", fmt.Sprintf("%.100q is not a branch that this session has pushed", draft.Head), "Push your own branch first.")
	case id == g.session.Commit:
		return refuse("pr-empty", fmt.Sprintf("%s has no new commits", draft.Head), "Commit your work and push it first.")
	}
	return g.checkBase(repo, draft.Base)
}

func (g *Gateway) baseNamed(name string) string {
	if name != "" && name == g.session.Local {
		return g.session.Base
	}
	return name
}

// checkBase allows only the user's branches. Commits in a base of the agent's own would not show in the PR.
func (g *Gateway) checkBase(repo *gitea.Repository, name string) error {
	base, err := repo.Branch(name)
	if err == nil && (base.Name == "" || base.Session != "") {
		return refuse("pr-base", fmt.Sprintf("%.100q is not one of the user's branches in the forge", name), fmt.Sprintf("Use --base %s.", g.session.Base))
	}
	return err
}

func (g *Gateway) editItem(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	edit, err := decode[guestapi.Edit](w, r)
	if err != nil {
		return err
	}
	item, err := namedItem(r, repo)
	if err != nil {
		return err
	}
	own, err := repo.Items(g.session.Name)
	if err != nil {
		return err
	}
	if !slices.Contains(own, item.Number) || item.State != gitea.Open {
		return refuse("item-owner", "a session edits only open items that it created", "Comment on it instead.")
	}
	if err := checkText(edit.Title, *cmp.Or(edit.Body, new(""))); err != nil {
		return err
	}
	if edit.Base = g.baseNamed(edit.Base); edit.Base != "" {
		if err := g.checkBase(repo, edit.Base); err != nil {
			return err
		}
	}
	if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
		return err
	}
	ctx := context.WithoutCancel(r.Context())
	repo.Showing.Lock()
	defer repo.Showing.Unlock()
	defer g.session.Changed(ctx, repo, g.session.Name)
	if err := repo.AsAgent().Edit(ctx, item, edit); err != nil {
		return err
	}
	g.allow(store.Event{Kind: record.Edit, Target: numbered(item), Reason: edit.Title})
	return json.NewEncoder(w).Encode(g.describe(repo, item))
}

func (g *Gateway) comment(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	comment, err := decode[guestapi.Comment](w, r)
	if err != nil {
		return err
	}
	item, err := namedItem(r, repo)
	if err != nil {
		return err
	}
	if err := checkText("", comment.Body); err != nil {
		return err
	}
	if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
		return err
	}
	if err := repo.AsAgent().Comment(r.Context(), item.Number, comment.Body); err != nil {
		return err
	}
	g.allow(store.Event{Kind: record.Comment, Target: numbered(item), Reason: comment.Body})
	return json.NewEncoder(w).Encode(g.describe(repo, item))
}

func checkText(title, body string) error {
	// The forge counts a title in bytes.
	if len(title) > maxTitle || utf8.RuneCountInString(body) > maxBody {
		return malformed(fmt.Sprintf("a title has at most %d bytes, and a body %d characters", maxTitle, maxBody), "Shorten it.")
	}
	return nil
}

func namedItem(r *http.Request, repo *gitea.Repository) (gitea.Item, error) {
	number, err := strconv.ParseInt(r.PathValue("number"), 10, 64)
	if err != nil || number < 1 {
		return gitea.Item{}, malformed("that is not the number of a PR or an issue", "See `gh pr list`.")
	}
	item, err := repo.AsAgent().Item(r.Context(), number)
	if errors.Is(err, gitea.ErrNoItem) {
		return item, &refusal{rule: "item", reason: err.Error(), remedy: "See `gh pr list` and `gh issue list`.", status: http.StatusNotFound}
	}
	return item, err
}

func (g *Gateway) describe(repo *gitea.Repository, item gitea.Item) guestapi.Item {
	return guestapi.Item{
		Number: item.Number, Kind: item.Kind, Title: item.Title, Body: item.Body, State: item.State,
		Head: item.Head, Base: item.Base, URL: g.session.PageURL(item.PagePath(repo.Slug)),
	}
}

func decode[T any](w http.ResponseWriter, r *http.Request) (T, error) {
	var value T
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxItemRequest)).Decode(&value); err != nil {
		return value, malformed("the request cannot be read: "+err.Error(), fmt.Sprintf("Use `gh`, with a body of at most %d characters.", maxBody))
	}
	return value, nil
}

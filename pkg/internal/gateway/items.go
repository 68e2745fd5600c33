package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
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

// itemRoutes has none for a review, a merge or a commit status, so no agent can give one.
func (g *Gateway) itemRoutes(mux *http.ServeMux) {
	const items, item = guestapi.ItemsPath, guestapi.ItemsPath + "/{number}"
	mux.Handle("GET "+guestapi.AboutPath, g.forgeRoute(record.Route, g.about))
	mux.Handle("GET "+items, g.forgeRoute(record.Read, g.listItems))
	mux.Handle("GET "+item, g.forgeRoute(record.Read, g.viewItem))
	for _, format := range diffFormats() {
		mux.Handle("GET "+item+"/"+format, g.forgeRoute(record.Read, g.diff(format)))
	}
	mux.Handle("POST "+items, g.forgeRoute(record.PR, g.createItem))
	mux.Handle("PATCH "+item, g.forgeRoute(record.Edit, g.editItem))
	mux.Handle("POST "+item+"/close", g.forgeRoute(record.Edit, g.closeItem))
	mux.Handle("POST "+item+"/comments", g.forgeRoute(record.Comment, g.comment))
	g.gitHubRoutes(mux)
}

func (g *Gateway) createItem(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	draft, err := decode[guestapi.Draft](w, r)
	if err != nil {
		return err
	}
	if draft.Kind != guestapi.PullRequest && draft.Kind != guestapi.Issue {
		return malformed("that is neither a PR nor an issue", "Use `gh pr create` or `gh issue create`.")
	}
	if draft.Title, err = storedTitle(draft.Kind, draft.Title, draft.IsDraft); err != nil {
		return err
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
		return g.duplicate(r.Context(), repo, draft.Head, draft.Base)
	}
	if err == nil {
		err = repo.AddItem(item.Number, g.session.Name)
	}
	if err != nil {
		return err
	}
	g.allow(store.Event{Kind: string(item.Kind), Target: numbered(item), Reason: item.Title})
	g.session.Opened(item.Number)
	return g.sendItem(w, repo, item)
}

// storedTitle returns a title as the forge keeps it, where a draft is marked. A title that has the mark makes a draft too.
func storedTitle(kind guestapi.ItemKind, title string, isDraft bool) (string, error) {
	plain, marked := strings.TrimSpace(title), false
	if kind == guestapi.PullRequest {
		plain, marked = guestapi.CutDraft(title)
	}
	switch {
	case plain == "":
		return "", malformed("a PR or an issue needs a title", "Give one with --title.")
	case isDraft && kind != guestapi.PullRequest:
		return "", malformed("only a PR can be a draft", "Leave that out.")
	case isDraft || marked:
		return guestapi.DraftPrefix + plain, nil
	}
	return plain, nil
}

func (g *Gateway) duplicate(ctx context.Context, repo *gitea.Repository, head, base string) error {
	reason := gitea.ErrDuplicate.Error()
	if number, err := repo.AsAgent().OpenPull(ctx, head, base); err == nil && number != 0 {
		reason += fmt.Sprintf(", as #%d", number)
	}
	return refuse("pr-duplicate", reason, "A push updates it. `gh pr view` shows it, and `gh pr edit` changes its text.")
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

type itemChange func(context.Context, gitea.Item) error

// changeOwn runs change on the request's item, and answers with the result.
func (g *Gateway) changeOwn(w http.ResponseWriter, r *http.Request, repo *gitea.Repository, change itemChange) error {
	number, err := namedNumber(r)
	if err != nil {
		return err
	}
	// The reply comes after the lock is let go, because the agent chooses how slowly to read it.
	if err := g.lockAndChange(context.WithoutCancel(r.Context()), repo, number, change); err != nil {
		return err
	}
	item, err := namedItem(r, repo)
	if err != nil {
		return err
	}
	return g.sendItem(w, repo, item)
}

// lockAndChange holds the rule that an item must be open and the session's. No page is drawn while it changes.
func (g *Gateway) lockAndChange(ctx context.Context, repo *gitea.Repository, number int64, change itemChange) error {
	notOwn := refuse("item-owner", "a session edits and closes only open items that it created", "Comment on it instead.")
	if opener, err := repo.Opener(number); err != nil {
		return err
	} else if opener == "" || opener != g.session.Name {
		return notOwn
	}
	repo.Showing.Lock()
	defer repo.Showing.Unlock()
	item, err := repo.AsAgent().Item(ctx, number)
	if err != nil {
		return err
	}
	if item.State != gitea.Open {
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
	return g.changeOwn(w, r, repo, func(ctx context.Context, item gitea.Item) (err error) {
		if edit.Title, err = editedTitle(item, edit); err != nil {
			return err
		}
		if err := checkText(edit.Title, *cmp.Or(edit.Body, new(""))); err != nil {
			return err
		}
		if edit.Base = g.baseNamed(edit.Base); edit.Base != "" {
			if item.Kind != guestapi.PullRequest {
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
			g.allow(store.Event{Kind: record.Edit, Target: numbered(item), Reason: edit.Title})
		}
		return err
	})
}

// editedTitle returns the title to store, or nothing if the edit leaves it alone.
func editedTitle(item gitea.Item, edit guestapi.Edit) (string, error) {
	if edit.Title == "" && edit.IsDraft == nil {
		return "", nil
	}
	title, isDraft := shownTitle(item)
	return storedTitle(item.Kind, cmp.Or(edit.Title, title), *cmp.Or(edit.IsDraft, &isDraft))
}

func shownTitle(item gitea.Item) (title string, isDraft bool) {
	if item.Kind == guestapi.PullRequest {
		return guestapi.CutDraft(item.Title)
	}
	return item.Title, false
}

func (g *Gateway) closeItem(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	closing, err := decode[guestapi.Comment](w, r)
	if err != nil {
		return err
	}
	return g.changeOwn(w, r, repo, func(ctx context.Context, item gitea.Item) error {
		if closing.Body != "" {
			if _, err := g.say(ctx, repo, item, closing.Body); err != nil {
				return err
			}
		}
		if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
			return err
		}
		if err := repo.AsAgent().Close(ctx, item.Number); err != nil {
			return err
		}
		g.allow(store.Event{Kind: record.Edit, Target: numbered(item), Reason: "closed"})
		return nil
	})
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
func (g *Gateway) say(ctx context.Context, repo *gitea.Repository, item gitea.Item, body string) (string, error) {
	if strings.TrimSpace(body) == "" {
		return "", malformed("a comment cannot be empty", "Give it some text.")
	}
	if err := checkText("", body); err != nil {
		return "", err
	}
	if err := g.session.Budget.Spend(budget.Posts, 1); err != nil {
		return "", err
	}
	fragment, err := repo.AsAgent().AddComment(ctx, item.Number, body)
	if err == nil {
		g.allow(store.Event{Kind: record.Comment, Target: numbered(item), Reason: body})
	}
	return fragment, err
}

func checkText(title, body string) error {
	// The forge counts a title in bytes.
	if len(title) > maxTitle || utf8.RuneCountInString(body) > maxBody {
		return malformed(fmt.Sprintf("a title has at most %d bytes, with the mark of a draft, and a body %d characters", maxTitle, maxBody), "Shorten it.")
	}
	return nil
}

func namedNumber(r *http.Request) (int64, error) {
	number, err := strconv.ParseInt(r.PathValue("number"), 10, 64)
	if err != nil || number < 1 {
		return 0, malformed("that is not the number of a PR or an issue", "See `gh pr list`.")
	}
	return number, nil
}

func namedItem(r *http.Request, repo *gitea.Repository) (gitea.Item, error) {
	number, err := namedNumber(r)
	if err != nil {
		return gitea.Item{}, err
	}
	item, err := repo.AsAgent().Item(r.Context(), number)
	if errors.Is(err, gitea.ErrNoItem) {
		const remedy = "See `gh pr list` and `gh issue list`. The forge's numbers are its own: add -R OWNER/REPO for one of GitHub's."
		return item, &refusal{rule: "item", reason: err.Error(), remedy: remedy, status: http.StatusNotFound}
	}
	return item, err
}

func decode[T any](w http.ResponseWriter, r *http.Request) (T, error) {
	var value T
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxItemRequest)).Decode(&value); err != nil {
		return value, malformed("the request cannot be read: "+err.Error(), fmt.Sprintf("Use `gh`, with a body of at most %d characters.", maxBody))
	}
	return value, nil
}

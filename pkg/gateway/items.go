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

	"forge/pkg/api/guestapi"
	"forge/pkg/gateway/refusal"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

const maxItemRequest = 512 * units.KiB

// itemRoutes has none for a review, a merge or a commit status, so no agent can give one.
func (g *Gateway) itemRoutes(mux *http.ServeMux) {
	const items, item = guestapi.ItemsPath, guestapi.ItemsPath + "/{number}"
	mux.Handle("GET "+guestapi.AboutPath, g.forgeRoute(model.EventRoute, g.about))
	mux.Handle("GET "+items, g.itemRoute(model.EventRead, g.listItems))
	mux.Handle("GET "+item, g.itemRoute(model.EventRead, g.viewItem))
	for _, format := range diffFormats() {
		mux.Handle("GET "+item+"/"+format, g.itemRoute(model.EventRead, g.diff(format)))
	}
	mux.Handle("GET "+item+"/attachments/{id}", g.itemRoute(model.EventAttachment, g.sendAttachment))
	mux.Handle("POST "+items, g.itemRoute(model.EventPR, g.createItem))
	mux.Handle("PATCH "+item, g.itemRoute(model.EventEdit, g.editItem))
	mux.Handle("POST "+item+"/close", g.itemRoute(model.EventEdit, g.closeItem))
	mux.Handle("POST "+item+"/comments", g.itemRoute(model.EventComment, g.comment))
	mux.Handle("POST "+guestapi.PicturesPath, g.itemRoute(model.EventPicture, g.attach))
	g.gitHubRoutes(mux)
}

func (g *Gateway) itemRoute(kind string, handler forgeHandler) http.HandlerFunc {
	return g.forgeRoute(kind, func(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
		if err := g.session.checkUsesItems(); err != nil {
			return err
		}
		return handler(w, r, repo)
	})
}

func numbered(item model.Item) string { return fmt.Sprintf("#%d", item.Number) }

func namedNumber(r *http.Request) (int64, error) {
	number, err := strconv.ParseInt(r.PathValue("number"), 10, 64)
	if err != nil || number < 1 {
		return 0, malformed("that is not the number of a PR or an issue", "See `gh pr list`.")
	}
	return number, nil
}

func (g *Gateway) namedItem(r *http.Request, repo *gitea.Repository) (model.Item, error) {
	number, err := namedNumber(r)
	if err != nil {
		return model.Item{}, err
	}
	item, err := g.item(r.Context(), repo, number)
	if errors.Is(err, gitea.ErrNoItem) {
		const remedy = "See `gh pr list` and `gh issue list`. The forge's numbers are its own: add -R OWNER/REPO for one of GitHub's."
		return item, refusal.New("item", err.Error(), remedy).WithStatus(http.StatusNotFound)
	}
	return item, err
}

// item returns gitea.ErrNoItem for one that is hidden from the session, too.
func (g *Gateway) item(ctx context.Context, repo *gitea.Repository, number int64) (model.Item, error) {
	item, err := repo.AsAgent().Item(ctx, number)
	if err != nil {
		return item, err
	}
	if hidden, err := g.session.hides(repo, item); hidden || err != nil {
		return model.Item{}, cmp.Or(err, gitea.ErrNoItem)
	}
	return item, nil
}

func decode[T any](w http.ResponseWriter, r *http.Request) (T, error) {
	var value T
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxItemRequest)).Decode(&value); err != nil {
		return value, malformed("the request cannot be read: "+err.Error(), fmt.Sprintf("Use `gh`, with a body of at most %d characters.", model.MaxBody))
	}
	return value, nil
}

func namedParts(r *http.Request) (parts []guestapi.Part, err error) {
	if !r.URL.Query().Has("with") {
		return []guestapi.Part{guestapi.Remarks}, nil // An older guest expects them.
	}
	known := []guestapi.Part{guestapi.Remarks, guestapi.Sources, guestapi.Checks, guestapi.Commits, guestapi.Counts}
	for name := range strings.FieldsFuncSeq(r.URL.Query().Get("with"), func(r rune) bool { return r == ',' }) {
		if !slices.Contains(known, guestapi.Part(name)) {
			return nil, malformed(fmt.Sprintf("%.100q is no part of an item", name), "Use `gh`.")
		}
		parts = append(parts, guestapi.Part(name))
	}
	return parts, nil
}

func sendText(w http.ResponseWriter, text []byte) {
	w.Header().Set("Content-Type", "text/plain")
	_, _ = w.Write(text) // #nosec G705 -- plain text, for the sandbox
}

func (g *Gateway) sendItem(w http.ResponseWriter, repo *gitea.Repository, item model.Item, fragment string) error {
	shown, err := g.describe(repo, item)
	if err != nil {
		return err
	}
	shown[0].URL += fragment
	return json.NewEncoder(w).Encode(shown[0])
}

func checkText(title, body string) error {
	// The forge counts a title in bytes.
	if len(title) > model.MaxTitle || utf8.RuneCountInString(body) > model.MaxBody {
		return malformed(fmt.Sprintf("a title has at most %d bytes, with the mark of a draft, and a body %d characters", model.MaxTitle, model.MaxBody), "Shorten it.")
	}
	return nil
}

// storedTitle returns a title as the forge keeps it, where a draft is marked. A title that has the mark makes a draft too.
func storedTitle(kind model.ItemKind, title string, isDraft bool) (string, error) {
	plain, marked := strings.TrimSpace(title), false
	if kind == model.PullRequest {
		plain, marked = guestapi.CutDraft(title)
	}
	switch {
	case plain == "":
		return "", malformed("a PR or an issue needs a title", "Give one with --title.")
	case isDraft && kind != model.PullRequest:
		return "", malformed("only a PR can be a draft", "Leave that out.")
	case isDraft || marked:
		return guestapi.DraftPrefix + plain, nil
	}
	return plain, nil
}

// editedTitle returns the title to store, or nothing if the edit leaves it alone.
func editedTitle(item model.Item, edit guestapi.Edit) (string, error) {
	if edit.Title == "" && edit.IsDraft == nil {
		return "", nil
	}
	title, isDraft := shownTitle(item)
	return storedTitle(item.Kind, cmp.Or(edit.Title, title), *cmp.Or(edit.IsDraft, &isDraft))
}

func shownTitle(item model.Item) (title string, isDraft bool) {
	if item.Kind == model.PullRequest {
		return guestapi.CutDraft(item.Title)
	}
	return item.Title, false
}

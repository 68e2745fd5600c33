package gateway

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"forge/pkg/api/guestapi"
	"forge/pkg/gateway/refusal"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// maxDiff bounds a diff, which is held whole so that a part never passes for all of it.
const maxDiff = 16 * units.MiB

func diffFormats() []string { return []string{"diff", "patch"} }

// loginOf names a session as an author. The forge's own account is shared by all of a repository's sessions.
func loginOf(session string) string { return "agent/" + session }

func (g *Gateway) about(w http.ResponseWriter, _ *http.Request, repo *gitea.Repository) error {
	return json.NewEncoder(w).Encode(guestapi.About{
		Repository: gitea.Owner + "/" + repo.Slug, URL: g.session.PageURL(gitea.PagePath(repo.Slug)), Login: loginOf(g.session.Name),
		Base: g.session.Base, Local: g.session.Local, Plan: g.session.Plan, GitHub: g.session.GitHub.fullName(),
		Refs: CheckpointPrefix(g.session.Name),
	})
}

func (g *Gateway) listItems(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	// A list holds every body, so there is one at a time.
	release, err := g.listings.Take(r.Context())
	if err != nil {
		return err
	}
	defer release()
	items, err := repo.AsAgent().Items(r.Context())
	if err == nil {
		items, err = g.session.withoutHidden(repo, items)
	}
	if err != nil {
		return err
	}
	shown, err := g.describe(repo, items...)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(shown)
}

func (g *Gateway) viewItem(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
	parts, err := namedParts(r)
	if err != nil {
		return err
	}
	item, err := g.namedItem(r, repo)
	if err != nil {
		return err
	}
	if slices.Contains(parts, guestapi.Counts) {
		// The rest of a PR is worth having, even with old counts.
		item, _ = repo.AsAgent().Compared(r.Context(), item)
	}
	described, err := g.describe(repo, item)
	if err != nil {
		return err
	}
	shown, isPull := described[0], item.Kind == model.PullRequest
	if slices.Contains(parts, guestapi.Sources) {
		shown.Attachments, shown.Remarks, err = repo.AsAgent().Discussion(r.Context(), item)
	} else if slices.Contains(parts, guestapi.Remarks) {
		shown.Remarks, err = repo.AsAgent().Remarks(r.Context(), item.Number)
	}
	if err == nil && isPull && slices.Contains(parts, guestapi.Checks) {
		shown.Checks, err = repo.AsAgent().Checks(r.Context(), item.HeadID)
	}
	if err == nil && isPull && slices.Contains(parts, guestapi.Commits) {
		shown.Commits, err = repo.AsAgent().Log(r.Context(), item)
	}
	if err != nil {
		return err
	}
	shown.Remarks = slices.DeleteFunc(shown.Remarks, func(remark guestapi.Remark) bool {
		// The receipt and the attempts are for the reviewer. An agent would take them for something to answer.
		return gitea.IsReport(remark.Comment, gitea.ReceiptHeading) || gitea.IsReport(remark.Comment, gitea.AttemptsHeading) ||
			g.session.hidesRemark(item, remark)
	})
	for i, remark := range shown.Remarks {
		shown.Remarks[i].URL = shown.URL + remark.URL
	}
	for i, check := range shown.Checks {
		if strings.HasPrefix(check.URL, "/") {
			shown.Checks[i].URL = g.session.PageURL(check.URL)
		}
	}
	return json.NewEncoder(w).Encode(shown)
}

func (g *Gateway) diff(format string) forgeHandler {
	return func(w http.ResponseWriter, r *http.Request, repo *gitea.Repository) error {
		item, err := g.namedItem(r, repo)
		if err != nil {
			return err
		}
		if item.Kind != model.PullRequest {
			return malformed("only a PR has a diff", "See `gh pr list`.")
		}
		if _, err := repo.AsAgent().Compared(r.Context(), item); errors.Is(err, gitea.ErrUnrelated) {
			return malformed(err.Error(), "Put its commits on the base with `git rebase`, and push.")
		} else if err != nil {
			return err
		}
		reply, err := repo.AsAgent().Diff(r.Context(), item.Number, format)
		if err != nil {
			return err
		}
		defer func() { _ = reply.Close() }()
		text, err := io.ReadAll(io.LimitReader(reply, maxDiff+1))
		if err != nil {
			return err
		}
		if len(text) > maxDiff {
			return refusal.New("size", "this diff is larger than "+units.BytesSize(maxDiff), "Use `git fetch` and `git diff`.")
		}
		sendText(w, text)
		return nil
	}
}

// describe adds what only the supervisor knows: who opened each item, and the verdict on it.
func (g *Gateway) describe(repo *gitea.Repository, items ...model.Item) ([]guestapi.Item, error) {
	reviews, err := repo.Reviews()
	if err != nil {
		return nil, err
	}
	described := make([]guestapi.Item, len(items))
	for i, item := range items {
		shown := guestapi.Item{
			Number: item.Number, Kind: item.Kind, Body: item.Body, State: item.State, URL: g.session.PageURL(gitea.ItemPath(repo.Slug, item)),
			Facts: item.Facts, Head: item.Head, Base: item.Base, HeadID: item.HeadID, Decision: decisionOn(item, reviews[item.Number].Verdict),
		}
		shown.Title, shown.IsDraft = shownTitle(item)
		if opener, err := repo.Opener(item.Number); err != nil {
			return nil, err
		} else if opener != "" {
			shown.Author = loginOf(opener)
		}
		described[i] = shown
	}
	return described, nil
}

// decisionOn does not ask the forge, whose page goes on showing an approval that a change has voided.
func decisionOn(item model.Item, verdict *model.Verdict) string {
	switch {
	case verdict == nil:
	case verdict.Decision == model.RequestChanges:
		return guestapi.ChangesRequested
	case verdict.VoidedAt.IsZero() && verdict.On == item.Content():
		return guestapi.Approved
	}
	return guestapi.ReviewRequired
}

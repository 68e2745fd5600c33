package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/gateway/refusal"
	"forge/pkg/gateway/turns"
	"forge/pkg/model"
)

const (
	gitHubRule    = "github"
	gitHubTimeout = 2 * time.Minute
)

// GitHub is the one repository there whose issues and PRs the agent may read. Its zero value allows nothing.
type GitHub struct {
	// API is a base URL, and Repo is OWNER/NAME.
	API, Repo, Token string
	Transport        http.RoundTripper
}

// fullName is HOST/OWNER/NAME, or empty if nothing may be read.
func (h GitHub) fullName() string {
	api, err := url.Parse(h.API)
	switch {
	case err != nil || api.Host == "" || h.Repo == "" || h.Token == "" || h.Transport == nil:
		return ""
	case api.Path != "":
		return api.Host + "/" + h.Repo // GitHub Enterprise Server has its API below its pages.
	}
	return strings.TrimPrefix(api.Host, "api.") + "/" + h.Repo
}

// checkRepo checks the [HOST/]OWNER/NAME that an agent asked for. That name is only compared, and never sent on.
func (h GitHub) checkRepo(repo string) *refusal.Refusal {
	switch {
	case h.fullName() == "":
		return refusal.New("github-token", "this session cannot read GitHub",
			"The user can allow its issues and PRs by setting FORGE_GITHUB_TOKEN before a session starts. Leave out -R to use the forge.")
	case !strings.EqualFold(repo, h.Repo) && !strings.EqualFold(repo, h.fullName()):
		return refusal.New("github-repo", fmt.Sprintf("%.100q is not this session's repository on GitHub", repo), "Use -R "+h.Repo+".")
	}
	return nil
}

// gitHubRoutes lets through numbers and fixed words only, so no text of the agent's reaches GitHub.
func (g *Gateway) gitHubRoutes(mux *http.ServeMux) {
	door := &gitHubDoor{gateway: g, turn: turns.New(1)}
	mux.Handle("GET "+guestapi.GitHubPath, door.route((*gitHubReader).list))
	mux.Handle("GET "+guestapi.GitHubPath+"/{number}", door.route((*gitHubReader).view))
	for _, format := range diffFormats() {
		mux.Handle("GET "+guestapi.GitHubPath+"/{number}/"+format, door.route(func(v *gitHubReader, w http.ResponseWriter, r *http.Request) error {
			return v.diff(w, r, format)
		}))
	}
}

// gitHubDoor makes one request at a time, as GitHub asks.
type gitHubDoor struct {
	gateway *Gateway
	// turn guards limitedUntil.
	turn         turns.Limit
	limitedUntil time.Time
}

type gitHubHandler func(*gitHubReader, http.ResponseWriter, *http.Request) error

func (d *gitHubDoor) route(handler gitHubHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := d.serve(w, r, handler)
		if failure, isGitHubs := errors.AsType[gitHubFailure](err); isGitHubs {
			d.gateway.recordSampled(refusal.Failure(r.Method+" "+r.URL.Path, failure.Reason))
			http.Error(w, failure.Error(), http.StatusBadGateway)
		} else if err != nil {
			d.gateway.denyInText(w, r, model.EventRead, err)
		}
	}
}

func (d *gitHubDoor) serve(w http.ResponseWriter, r *http.Request, handler gitHubHandler) error {
	if err := d.gateway.session.checkUsesItems(); err != nil {
		return err
	}
	if refused := d.gateway.session.GitHub.checkRepo(r.URL.Query().Get("repo")); refused != nil {
		return refused
	}
	ctx, cancel := context.WithTimeout(r.Context(), gitHubTimeout)
	defer cancel()
	release, err := d.turn.Take(ctx)
	if err != nil {
		return err
	}
	defer release()
	return handler(&gitHubReader{door: d, hub: d.gateway.session.GitHub, left: maxGitHubBytes}, w, r.WithContext(ctx))
}

func (v *gitHubReader) list(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	kind, state := model.ItemKind(query.Get("kind")), query.Get("state")
	path := map[model.ItemKind]string{model.PullRequest: "/pulls", model.Issue: "/issues"}[kind]
	page, err := strconv.Atoi(query.Get("page"))
	if err != nil || page < 1 || page > guestapi.GitHubPages || path == "" || !slices.Contains([]string{model.Open, model.Closed, "all"}, state) {
		return malformed("that is no list of GitHub's", "Use `gh pr list` or `gh issue list`.")
	}
	found, err := fromGitHub[[]gitHubItem](r.Context(), v, fmt.Sprintf("%s?state=%s&%s", path, state, pageQuery(page)))
	if err != nil {
		return err
	}
	items := make([]guestapi.Item, len(found))
	for i, item := range found {
		items[i] = item.convert(v.hub.Repo)
	}
	return json.NewEncoder(w).Encode(items)
}

func (v *gitHubReader) view(w http.ResponseWriter, r *http.Request) error {
	number, err := namedNumber(r)
	if err != nil {
		return err
	}
	parts, err := namedParts(r)
	if err != nil {
		return err
	}
	ctx := r.Context()
	found, err := fromGitHub[gitHubItem](ctx, v, fmt.Sprintf("/issues/%d", number))
	isPull := found.PullRequest != nil
	if err == nil && isPull {
		found, err = fromGitHub[gitHubItem](ctx, v, fmt.Sprintf("/pulls/%d", number))
	}
	item := found.convert(v.hub.Repo)
	if err == nil && slices.Contains(parts, guestapi.Remarks) {
		item.Remarks, err = v.remarks(ctx, number, isPull)
	}
	if err == nil && isPull && slices.Contains(parts, guestapi.Checks) {
		item.Checks, err = v.checks(ctx, item.HeadID)
	}
	if err == nil && isPull && slices.Contains(parts, guestapi.Commits) {
		item.Commits, err = allFromGitHub(ctx, v, fmt.Sprintf("/pulls/%d/commits", number), func(page []guestapi.Commit) []guestapi.Commit { return page })
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(item)
}

func (v *gitHubReader) remarks(ctx context.Context, number int64, isPull bool) (remarks []guestapi.Remark, err error) {
	paths := []string{"/issues/%d/comments"}
	if isPull {
		paths = append(paths, "/pulls/%d/reviews", "/pulls/%d/comments")
	}
	// The token shows the user's own review before they have sent it.
	unsent := map[int64]bool{}
	for _, path := range paths {
		found, err := allFromGitHub(ctx, v, fmt.Sprintf(path, number), func(page []gitHubRemark) []gitHubRemark { return page })
		if err != nil {
			return nil, err
		}
		for _, remark := range found {
			if remark.State == "PENDING" {
				unsent[remark.ID] = true
			} else if !unsent[remark.Review] {
				remarks = append(remarks, remark.convert())
			}
		}
	}
	slices.SortStableFunc(remarks, func(a, b guestapi.Remark) int { return a.At.Compare(b.At) })
	return remarks, nil
}

func (v *gitHubReader) checks(ctx context.Context, commit string) (checks []guestapi.Check, err error) {
	for _, kind := range []string{"/status", "/check-runs"} {
		found, err := allFromGitHub(ctx, v, "/commits/"+url.PathEscape(commit)+kind, gitHubChecks.convert)
		if err != nil {
			return nil, err
		}
		checks = append(checks, found...)
	}
	return checks, nil
}

func (v *gitHubReader) diff(w http.ResponseWriter, r *http.Request, format string) error {
	number, err := namedNumber(r)
	if err != nil {
		return err
	}
	text, err := v.get(r.Context(), fmt.Sprintf("/pulls/%d", number), "application/vnd.github."+format)
	if err == nil {
		sendText(w, text)
	}
	return err
}

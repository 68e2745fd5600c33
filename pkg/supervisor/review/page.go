package review

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

const (
	submitRoute  = "/files/reviews/submit"
	commentRoute = "/files/reviews/comments"
	maxForm      = 4 << 20
)

var itemRoute = pattern.Lazy(`^(?i)` + gitea.PagePath("") + `([^/]+)/(?:pulls|issues)/(\d+)(/.*)?$`)
var diffRoute = pattern.Lazy(`^` + gitea.PagePath("") + `[^/]+/(pulls/\d+/(files|commits)|commit|compare)(/|$)`)

// Watch wraps the forge's pages. It says what each shows of an item, and takes the verdicts given there.
func (s *Service) Watch(pages http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && diffRoute().MatchString(r.URL.Path) {
			showWhitespace(r.URL)
		}
		route := itemRoute().FindStringSubmatch(path.Clean(r.URL.Path))
		if route == nil {
			pages.ServeHTTP(w, r)
			return
		}
		number, _ := strconv.ParseInt(route[2], 10, 64)
		repo, err := s.Forge.Repository(r.Context(), strings.ToLower(route[1]))
		v := visit{service: s, w: w, r: r, pages: pages, repo: repo, number: number}
		switch tab := route[3]; {
		case err != nil:
			pages.ServeHTTP(w, r)
		case r.Method == http.MethodPost && tab == submitRoute:
			v.takeForm(v.submit)
		case r.Method == http.MethodPost && tab == commentRoute:
			v.takeForm(v.comment)
		case r.Method == http.MethodGet && (tab == "" || (tab == "/files" && isWholeDiff(r.URL))) && isNavigation(r):
			if err := repo.Showing.Share(r.Context(), v.show); err != nil {
				s.Log.Warn("cannot tell what a page showed", "path", r.URL.Path, "error", err)
			}
		default:
			pages.ServeHTTP(w, r)
		}
	})
}

// showWhitespace overrides the setting that Gitea keeps from the last request, which an image in an agent's text can make.
func showWhitespace(address *url.URL) {
	if query := address.Query(); query.Get("whitespace") == "" {
		query.Set("whitespace", "show-all")
		address.RawQuery = query.Encode()
	}
}

// isWholeDiff is false for any query that could leave files or lines out, such as one in a link of the agent's.
func isWholeDiff(address *url.URL) bool {
	query, err := url.ParseQuery(address.RawQuery)
	query.Del("style")
	query.Del("show-outdated")
	return err == nil && query.Encode() == "whitespace=show-all"
}

// isNavigation tells a page that the reviewer opened from one that an image in the agent's text made the browser fetch.
func isNavigation(r *http.Request) bool {
	if r.Header.Get("Sec-Purpose") != "" {
		return false
	}
	if destination := r.Header.Get("Sec-Fetch-Dest"); destination != "" {
		return destination == "document"
	}
	return !strings.HasPrefix(r.Header.Get("Accept"), "image/") && r.Header.Get("Range") == ""
}

// visit is one request about one item.
type visit struct {
	service *Service
	w       http.ResponseWriter
	r       *http.Request
	pages   http.Handler
	repo    *gitea.Repository
	number  int64
}

// show serves a page with the digest of what it displays. The page server records that as shown, if its panel has the same.
func (v visit) show() error {
	item, err := v.repo.AsOwner().Item(v.r.Context(), v.number)
	if err == nil {
		v.w.Header().Set(api.ShownHeader, item.Content().Digest())
	}
	v.pages.ServeHTTP(v.w, v.r)
	return err
}

// takeForm gives take a copy of the request to read, and shows its refusal.
func (v visit) takeForm(take func(form *http.Request) error) {
	body, err := io.ReadAll(http.MaxBytesReader(v.w, v.r.Body, maxForm))
	if err == nil {
		form := v.r.Clone(v.r.Context())
		form.Body, v.r.Body = io.NopCloser(bytes.NewReader(body)), io.NopCloser(bytes.NewReader(body))
		err = take(form)
	}
	if err != nil {
		failure := problem.From(err)
		relay.Notice(v.w, v.r, http.StatusBadRequest, failure.Cause, failure.Remedy)
	}
}

// comment passes on a comment on a line. A single one keeps its page's commit, and a reply has its thread's line.
func (v visit) comment(form *http.Request) error {
	if form.FormValue("single_review") != "true" {
		comment := guestapi.Remark{Commit: form.FormValue("latest_commit_id"), Path: form.FormValue("path"), Side: guestapi.NewSide}
		comment.Line, _ = strconv.ParseUint(form.FormValue("line"), 10, 64)
		if form.FormValue("side") == "previous" {
			comment.Side = guestapi.OldSide
		}
		if err := v.repo.AsReviewer().CheckPending(v.r.Context(), v.number, comment); err != nil {
			return err
		}
	}
	v.pages.ServeHTTP(v.w, v.r)
	return nil
}

// submit passes on the review form. A verdict must be on what was shown, and is recorded only if the forge takes it.
func (v visit) submit(form *http.Request) error {
	decision := map[string]model.Decision{"approve": model.Approve, "reject": model.RequestChanges}[form.FormValue("type")]
	if decision == "" {
		v.pages.ServeHTTP(v.w, v.r)
		return nil
	}
	ctx := context.WithoutCancel(v.r.Context())
	item, err := v.checkForm(ctx, form.FormValue("commit_id"))
	if err != nil {
		return err
	}
	before, err := v.repo.AsOwner().Verdicts(ctx, v.number)
	if err != nil {
		return err
	}
	// The reply waits for the record, so that a promotion which follows it finds the verdict.
	reply := &heldReply{header: v.w.Header(), status: http.StatusOK}
	v.pages.ServeHTTP(reply, v.r.WithContext(ctx))
	after, err := v.repo.AsOwner().Verdicts(ctx, v.number)
	if err != nil {
		return err
	}
	if after <= before {
		v.w.WriteHeader(reply.status)
		_, _ = reply.WriteTo(v.w)
		return nil
	}
	if err := v.service.recordVerdict(ctx, v.repo, item, decision); err != nil {
		return err
	}
	// Gitea would lead to the end of the conversation. The next step is in the panel, at its top.
	v.w.Header().Del("Content-Length")
	_, _ = fmt.Fprintf(v.w, `{"redirect": %q}`, gitea.ItemPath(v.repo.Slug, item))
	return nil
}

// checkForm returns the item, if it is still what the reviewer saw. head is the commit that the form's own page showed.
func (v visit) checkForm(ctx context.Context, head string) (model.Item, error) {
	item, err := v.repo.AsOwner().Item(ctx, v.number)
	if err != nil {
		return item, err
	}
	reviews, err := v.repo.Reviews()
	if err != nil {
		return item, err
	}
	shown := reviews[v.number].Shown
	if shown != nil {
		shown.Head = cmp.Or(head, shown.Head)
	}
	const reload = "Open the whole diff anew, from the panel at the top, and decide again. What you typed is kept."
	if err := checkShown(v.number, shown, item.Content()); err != nil {
		return item, problem.New(err.Error(), reload)
	}
	// What another tab has shown since does not count for this one.
	if v.r.Header.Get(api.ShownHeader) != item.Content().Digest() {
		return item, problem.New(fmt.Sprintf("this tab does not show all of #%d as it is now, so this verdict does not count", v.number), reload)
	}
	return item, nil
}

type heldReply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *heldReply) Header() http.Header    { return r.header }
func (r *heldReply) WriteHeader(status int) { r.status = status }

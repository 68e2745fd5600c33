package review

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"

	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

const (
	submitRoute = "/files/reviews/submit"
	maxForm     = 4 << 20
)

var itemRoute = pattern.Lazy(`^(?i)` + gitea.PagePath("") + `([^/]+)/(?:pulls|issues)/(\d+)(/.*)?$`)

// Watch wraps the forge's pages. It records what each showed of an item, and takes the verdicts given there.
func (s *Service) Watch(pages http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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
			if err := v.submit(); err != nil {
				refuse(w, err)
			}
		case r.Method == http.MethodGet && (tab == "" || tab == "/files") && isNavigation(r):
			if err := repo.Showing.Share(r.Context(), func() error { return v.show(tab == "/files") }); err != nil {
				s.Log.Warn("cannot record what a page showed", "path", r.URL.Path, "error", err)
			}
		default:
			pages.ServeHTTP(w, r)
		}
	})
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

// show serves a page, and records the parts of the item that the page displays.
func (v visit) show(isDiff bool) error {
	item, err := v.repo.AsOwner().Item(v.r.Context(), v.number)
	reply := &statusWriter{ResponseWriter: v.w}
	v.pages.ServeHTTP(reply, v.r)
	if err != nil || reply.status != http.StatusOK {
		return err
	}
	return v.repo.ChangeReview(v.number, func(review *model.Review) { review.Shown = new(afterPage(review.Shown, item.Content(), isDiff)) })
}

// afterPage is what has been seen once a page is. The diff's page lacks the description, and the other lacks the diff.
// A first visit to the diff takes the description as it is then, so that one can approve from there.
func afterPage(before *model.Content, now model.Content, isDiff bool) model.Content {
	switch {
	case before != nil && isDiff:
		now.Body = before.Body
	case isDiff:
	case before != nil && before.Base == now.Base:
		now.Head = before.Head
	default:
		now.Head = "" // No diff against this base has been seen.
	}
	return now
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// submit passes on the review form. A verdict must be on what was shown, and is recorded only if the forge takes it.
func (v visit) submit() error {
	body, err := io.ReadAll(http.MaxBytesReader(v.w, v.r.Body, maxForm))
	if err != nil {
		return err
	}
	form := v.r.Clone(v.r.Context())
	form.Body, v.r.Body = io.NopCloser(bytes.NewReader(body)), io.NopCloser(bytes.NewReader(body))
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
	if err == nil && after > before {
		err = v.service.recordVerdict(ctx, v.repo, item, decision)
	}
	if err == nil {
		v.w.WriteHeader(reply.status)
		_, _ = reply.WriteTo(v.w)
	}
	return err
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
	if err := checkShown(v.number, shown, item.Content()); err != nil {
		return item, problem.New(err.Error(), "Reload Conversation and Files Changed, then decide again.")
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

// refuse answers in the shape that the page shows as a message.
func refuse(w http.ResponseWriter, err error) {
	failure := problem.From(err)
	w.Header().Del("Content-Length")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	_ = json.NewEncoder(w).Encode(struct {
		Message string `json:"errorMessage"`
		Format  string `json:"renderFormat"`
	}{failure.Cause + ". " + failure.Remedy, "text"})
}

package review

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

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
		err = v.service.bind(ctx, v.repo, item, decision)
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

func (r *heldReply) Header() http.Header { return r.header }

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

package gateway

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/gitea/giteatest"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/supervisor/store"
)

func pictureOfWidth(width int) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 1)))
	return file.Bytes()
}

func TestPicturesAreBoundedAndRecorded(t *testing.T) {
	state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = state.Close() }()
	server := giteatest.NewServer()
	repo, err := server.Open(state, func(_ context.Context, _ string, do func() error) error { return do() }).EnsureRepository(t.Context(), "app")
	var last model.Event
	ann := Session{
		Name: "ann", Repository: func(context.Context) (*gitea.Repository, error) { return repo, err },
		Budget: NewMeter(nil, nil), Ready: func() error { return nil }, Record: func(event model.Event) { last = event },
	}
	sends := func(session Session, file []byte, verdict, phrase string) string {
		t.Helper()
		reply := httptest.NewRecorder()
		New(session).routes().ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodPost, guestapi.PicturesPath, bytes.NewReader(file)))
		if !strings.Contains(reply.Body.String(), phrase) || last.Kind != model.EventPicture || last.Verdict != verdict {
			t.Fatalf("got %q and %+v, want %q", reply.Body, last, phrase)
		}
		return reply.Body.String()
	}

	padded := append(pictureOfWidth(1), make([]byte, model.MaxPicture)...)
	sends(ann, padded[:model.MaxPicture+1], model.Deny, "at most 10 MiB")
	first := sends(ann, padded[:model.MaxPicture], model.Allow, ".png")
	if last.Target != first || last.Reason != "1 by 1" || !(model.Image{Target: first}).IsAttached() {
		t.Errorf("%s is recorded as %+v", first, last)
	}
	// Only the budget bounds them, because those of a pruned session stay under its name.
	const count = 101
	for width := 2; width <= count; width++ {
		sends(ann, pictureOfWidth(width), model.Allow, ".png")
	}
	sends(ann, pictureOfWidth(1), model.Allow, first)
	if refs := server.Refs("app"); len(refs) != count {
		t.Errorf("the forge has %d refs", len(refs))
	}

	thrifty := ann
	thrifty.Budget = NewMeter(budget.Amounts{budget.Posts: 1}, func(*Exceeded) {})
	sends(thrifty, pictureOfWidth(1)[:45], model.Deny, "cannot be read")
	sends(thrifty, pictureOfWidth(1)[:45], model.Deny, "has reached")
	thrifty.Budget = NewMeter(budget.Amounts{budget.Pushed: 100}, func(*Exceeded) {})
	sends(thrifty, pictureOfWidth(1), model.Allow, first)
	sends(thrifty, pictureOfWidth(1), model.Deny, "has reached")

	other, check := ann, ann
	other.Name, check.Repository = "an", nil
	sends(other, pictureOfWidth(1000), model.Allow, ".png")
	sends(check, pictureOfWidth(1), model.Deny, "a check does not reach the forge")
}

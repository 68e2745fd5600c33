package docker

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/registry"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// pushingEngine stands for an engine whose registries take the password good.test alone, and have the images named "there".
// It records each step but a look-up, with the password that came with it.
func pushingEngine(t *testing.T, steps *[]string) *Engine {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		auth, _ := registry.DecodeAuthConfig(r.Header.Get(registry.AuthHeader))
		switch path, accepted := r.URL.Path, auth.Password == "good.test"; {
		case strings.Contains(path, "/distribution/"):
			if !strings.Contains(path, "/there") || !accepted && !strings.Contains(path, "/public/") {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, "{}")
		case strings.HasSuffix(path, "/tag"):
			*steps = append(*steps, "tag")
		case r.Method == http.MethodDelete:
			*steps = append(*steps, "untag")
			_, _ = io.WriteString(w, "[]")
		case strings.HasSuffix(path, "/push"):
			*steps = append(*steps, "push:"+auth.Password)
			if !accepted {
				_, _ = io.WriteString(w, `{"errorDetail": {"message": "denied"}}`)
			}
		default:
			w.Header().Set("Api-Version", "1.51")
			_, _ = io.WriteString(w, `{"OSType": "linux"}`)
		}
	}))
	t.Cleanup(server.Close)
	engine, err := Connect(t.Context(), model.Endpoint{Host: "tcp://" + server.Listener.Addr().String()}, "test")
	if err != nil {
		t.Fatal(err)
	}
	return engine
}

func TestAPushSendsItsRegistrysLoginAndLeavesNoName(t *testing.T) {
	logIn(t, "good.test", "stale.test")
	var steps []string
	engine := pushingEngine(t, &steps)
	for remote, want := range map[string]struct{ steps, remedy string }{
		"good.test/new:1":           {steps: "[begin tag push:good.test untag]"},
		"good.test/there:1":         {steps: "[]"},
		"stale.test/public/there:1": {steps: "[]"},
		"stale.test/new:1":          {"[begin tag push:stale.test untag]", "may push to stale.test/new, or renew it with `docker login stale.test`"},
		"other.test/new:1":          {"[begin tag push: untag]", "log in with `docker login other.test`"},
	} {
		steps = nil
		err := engine.Push(t.Context(), "localhost/forge/new:1", remote, func() { steps = append(steps, "begin") }, func(string) {})
		if fmt.Sprint(steps) != want.steps || (err == nil) != (want.remedy == "") {
			t.Errorf("for %s, the steps are %s, want %s: %v", remote, steps, want.steps, err)
		} else if err != nil && (err.Error() != "denied" || !strings.Contains(problem.From(err).Remedy, want.remedy)) {
			t.Errorf("for %s, got %v: %s", remote, err, problem.From(err).Remedy)
		}
	}
}

func TestAPushReportsTheSumOfItsLayers(t *testing.T) {
	const layers = `{"id": "a", "status": "Waiting", "progressDetail": {}}
		{"id": "a", "progressDetail": {"current": 1000000}} {"id": "b", "progressDetail": {"current": 500000}}
		{"id": "b", "progressDetail": {"current": 500000}} {"id": "a", "progressDetail": {"current": 3000000}}`
	for end, want := range map[string]string{
		`{"aux": {"Tag": "1"}}`:                  "<nil>",
		`{"errorDetail": {"message": "denied"}}`: "denied",
		`{"error": "denied"}`:                    "denied",
		`{"id": "a", "sta`:                       "unexpected EOF",
	} {
		var lines []string
		err := followPush(io.NopCloser(strings.NewReader(layers+end)), func(line string) { lines = append(lines, line) })
		if fmt.Sprint(err) != want || !slices.Equal(lines, []string{"1MB sent", "1.5MB sent", "3.5MB sent"}) {
			t.Errorf("with %s at the end, got %q and %v", end, lines, err)
		}
	}
}

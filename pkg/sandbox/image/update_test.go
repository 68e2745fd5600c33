package image

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"forge/pkg/config/privatefile"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
)

// fakeEngine has images by name, and builds any at once. A pull waits for the id that the registry answers with.
type fakeEngine struct {
	mu       sync.Mutex
	images   map[string]string
	offline  bool
	registry chan string
	notices  []string
	// building may hold a build up.
	building func(tag string, r *http.Request)
}

func (e *fakeEngine) Notice(text string) { e.notices = append(e.notices, text) }
func (e *fakeEngine) Progress(string)    {}

func (e *fakeEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Api-Version", "1.41")
	query, pulled := r.URL.Query(), ""
	if query.Has("fromImage") {
		pulled = <-e.registry
	}
	if query.Has("t") && e.building != nil {
		// A server notices that its client has gone only once it has read the request.
		_, _ = io.Copy(io.Discard, r.Body)
		if e.building(query.Get("t"), r); r.Context().Err() != nil {
			return
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	_, inspected, _ := strings.Cut(strings.TrimSuffix(r.URL.Path, "/json"), "/images/")
	answer := struct {
		OSType, Architecture, ID, Error string
		RepoDigests                     []string
		DriverStatus                    [][2]string
		Config                          struct{}
	}{OSType: "linux", Architecture: "x86_64", ID: e.images[inspected], RepoDigests: []string{"registry.test/base@" + e.images[inspected]}}
	answer.DriverStatus = [][2]string{{"driver-type", "io.containerd.snapshotter.v1"}}
	switch {
	case pulled != "":
		e.images[strings.TrimPrefix(query.Get("fromImage"), "docker.io/library/")+":"+query.Get("tag")] = pulled
	case query.Has("t") && e.offline:
		answer.Error = "no network"
	case query.Has("t"):
		e.images[query.Get("t")] = "built"
	case inspected != "" && answer.ID == "", strings.HasSuffix(r.URL.Path, "@own/json"):
		w.WriteHeader(http.StatusNotFound)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// builder has the guest compiled.
func (e *fakeEngine) builder(t *testing.T) *Builder {
	t.Helper()
	server := httptest.NewServer(e)
	t.Cleanup(server.Close)
	engine, err := docker.Connect(t.Context(), model.Endpoint{Host: "tcp://" + server.Listener.Addr().String()}, "test")
	if err != nil {
		t.Fatal(err)
	}
	b := NewBuilder(engine, t.TempDir())
	if err := privatefile.WriteVolatile(filepath.Join(b.cacheDir, "guest", guestName(engine.Arch())), strings.NewReader("guest")); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestAnUpdatedBaseArrivesAndNoStartWaitsOrFailsForIt(t *testing.T) {
	options := model.ImageOptions{BaseImage: "registry.test/base:1"}
	fake := &fakeEngine{images: map[string]string{options.BaseImage: "old"}, registry: make(chan string)}
	b, base := fake.builder(t), &recipe{tag: options.BaseImage}
	defer close(fake.registry)
	start := func() (image, toolsID string) {
		t.Helper()
		tags, err := b.Sandbox(t.Context(), options, model.AgentInstall{Name: "shell"}, model.Toolchain{}, fake)
		if err == nil {
			toolsID, err = b.ToolsID(t.Context(), options, model.Toolchain{})
		}
		if err != nil {
			t.Fatal(err)
		}
		return tags[len(tags)-1], toolsID
	}
	setOffline := func(offline bool) {
		fake.mu.Lock()
		defer fake.mu.Unlock()
		fake.offline = offline
	}
	isPutOff := func() bool { return time.Until(b.readUpdates(base).Due) > updateRetry }

	old, oldTools := start()
	if !isPutOff() {
		t.Fatal("a new base is due for an update")
	}
	b.writeUpdates(base, -time.Hour, "")
	if image, _ := start(); image != old || isPutOff() {
		t.Fatalf("while the registry is silent, a start has %s", image)
	}
	fake.registry <- "new"
	for !isPutOff() {
		time.Sleep(time.Millisecond)
	}

	setOffline(true)
	if image, tools := start(); image != old || tools != oldTools || !strings.Contains(fake.notices[len(fake.notices)-1], "the earlier one") {
		t.Errorf("with no network, a start has %s and %s, and says %q", image, tools, fake.notices)
	}
	if _, err := b.Sandbox(t.Context(), options, model.AgentInstall{Name: "other"}, model.Toolchain{}, fake); err == nil {
		t.Error("an image that was never built is taken for an earlier one")
	}
	setOffline(false)
	if err := os.WriteFile(b.updatesPath(base), []byte("{damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	if image, tools := start(); image == old || tools == oldTools {
		t.Errorf("after the update, a start has %s and %s", image, tools)
	}
}

func TestABaseThatItsRegistryDoesNotKnowIsTheUsersOwn(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	const base = "registry.test/base:1"
	for id, want := range map[string]bool{"old": true, "own": false} {
		if (&fakeEngine{images: map[string]string{base: id}}).builder(t).engine.IsPulled(t.Context(), base) != want {
			t.Errorf("%s: want %t", id, want)
		}
	}
}

func TestOnlyATagAtANamedRegistryIsUpdated(t *testing.T) {
	for reference, want := range map[string]bool{
		"docker.io/library/debian:trixie-slim": true, "registry:5000/base": true,
		"base:1.0": false, "ours/base:1.0": false, "localhost/base": false, "docker.io/library/debian@sha256:00": false,
	} {
		if namesRegistry(reference) != want {
			t.Errorf("%s: want %v", reference, want)
		}
	}
}

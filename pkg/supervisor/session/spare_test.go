package session

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
	"forge/pkg/supervisor/audit"
	"forge/pkg/supervisor/keyring"
	"forge/pkg/supervisor/store"
)

// onStandIn returns a manager whose engine has no image, so no sandbox starts. remove runs before it answers a removal.
func onStandIn(t *testing.T, remove func()) *Manager {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodDelete:
			remove()
		case path.Base(r.URL.Path) == "info":
			_, _ = io.WriteString(w, `{"OSType": "linux"}`)
		case path.Base(r.URL.Path) != "_ping":
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	engine, err := docker.Connect(t.Context(), model.Endpoint{Host: "tcp://" + server.Listener.Addr().String()}, "test")
	if err != nil {
		t.Fatal(err)
	}
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	state, err := store.Open(filepath.Join(dir, "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = state.Close() })
	return NewManager(Services{Store: state, Engine: engine, Log: log, Audit: audit.Open(state, log), Keys: keyring.Folder(filepath.Join(dir, "keys"))})
}

// `forge down` would wait for ever for such a session to end.
func TestASpareIsNeverTakenForASession(t *testing.T) {
	m := onStandIn(t, func() {})
	var listed []string
	var watching sync.WaitGroup
	done := make(chan struct{})
	watching.Go(func() {
		for len(listed) == 0 {
			select {
			case <-done:
				return
			default:
				listed = m.Held()
			}
		}
	})
	for range 20 {
		m.keepSpare(model.Session{Image: "image"})
		m.DropSpare()
	}
	close(done)
	if watching.Wait(); len(listed) > 0 {
		t.Errorf("the spare %s was listed", listed)
	}
}

// The supervisor closes a manager before it exits, or turns to another engine.
func TestASpareOnAnEngineThatHangsIsLeftForTheNextSupervisor(t *testing.T) {
	answer := make(chan struct{})
	defer close(answer)
	m := onStandIn(t, func() { <-answer })
	m.keepSpare(model.Session{Image: "image"})
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		m.Close()
	}()
	select {
	case <-closed:
	case <-time.After(time.Minute):
		t.Fatal("the manager does not close")
	}
	if left, err := m.Store.SessionsWithWorkspace(); err != nil || len(left) != 1 || left[0].State != model.Starting {
		t.Errorf("the next supervisor finds %+v, %v", left, err)
	}
}

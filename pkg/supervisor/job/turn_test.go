package job

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

func TestAJobKeepsAnEnvironmentThatTheUserGaveItsSessionLater(t *testing.T) {
	state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = state.Close() })
	session := model.Session{Name: "calm", RunAt: time.Now()}
	session.Subfolder = "the session's"
	if err := state.AddSession(session); err != nil {
		t.Fatal(err)
	}
	r := run{Services: Services{Store: state}, job: model.Job{Name: "calm", Begun: true}}
	r.order.Targets = []api.Target{{Sandbox: &api.Sandbox{Environment: model.Environment{Subfolder: "the order's"}}}}
	for want, queued := range map[string]time.Duration{"the order's": time.Hour, "the session's": -time.Hour} {
		r.job.QueuedAt = session.RunAt.Add(queued)
		if got := r.launch().Subfolder; got != want {
			t.Errorf("the environment is %s, and not %s", got, want)
		}
	}
}

func TestAJobGivesOnlyWhatItsSessionStillAsksFor(t *testing.T) {
	all := model.Given{Secrets: []string{"A=1", "B=2"}, Files: []string{".env", "data"}, SecretFiles: []string{".env"}}
	for want, now := range map[string]model.Environment{
		"[A=1 B=2] [.env data] [.env]": {SecretNames: []string{"A", "B"}, Copies: []string{".env", "data", "more"}, SecretFiles: all.SecretFiles},
		"[B=2] [] []":                  {SecretNames: []string{"B"}, Copies: []string{"data"}},
		"[] [] []":                     {},
	} {
		r := resumedIn(t, now)
		r.order.Given = all
		if got := r.launch().Given; fmt.Sprint(got.Secrets, got.Files, got.SecretFiles) != want {
			t.Errorf("got %+v, and not %s", got, want)
		}
	}
}

func TestASetUpThatAResumeAddsRunsOnlyWithTheUsersSources(t *testing.T) {
	r := resumedIn(t, model.Environment{Setup: model.Setup{Command: "make"}})
	if got := r.launch().Setup.Command; got != "" {
		t.Errorf("%s runs with no sources", got)
	}
	s := submission{order: r.order}
	if err := s.keepSources(t.Context()); err != nil {
		t.Fatal(err)
	}
	orders := Folder(t.TempDir())
	err := orders.write("a", s.order)
	if err == nil {
		r.order, err = orders.read("a")
	}
	if got := r.launch().Setup.Command; err != nil || got != "make" {
		t.Errorf("the set-up is %q, %v", got, err)
	}
}

// resumedIn returns a job whose session the user has resumed since it was queued.
func resumedIn(t *testing.T, environment model.Environment) *run {
	t.Helper()
	state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = state.Close() })
	session := model.Session{Name: "calm", RunAt: time.Now()}
	session.Environment = environment
	if err := state.AddSession(session); err != nil {
		t.Fatal(err)
	}
	r := &run{Services: Services{Store: state}, job: model.Job{Name: "calm", Begun: true}}
	r.order.Targets = []api.Target{{}}
	return r
}

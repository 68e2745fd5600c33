package job

import (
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

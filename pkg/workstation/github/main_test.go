package github

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"forge/pkg/git"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/github/fakegithub"
)

// scratch holds gh's settings. go-gh reads them once, so every test's stand-in uses the same socket.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "gh"); err != nil {
		log.Fatal(err)
	}
	path := os.Getenv("PATH")
	os.Clearenv()
	for name, value := range map[string]string{
		"PATH": path, "TMPDIR": scratch, "HOME": scratch, "GH_CONFIG_DIR": filepath.Join(scratch, "gh"), "GH_PATH": filepath.Join(scratch, "no-gh"),
		"GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "file", "GIT_TERMINAL_PROMPT": "0",
		"GIT_AUTHOR_NAME": "A", "GIT_AUTHOR_EMAIL": "a@example.com", "GIT_COMMITTER_NAME": "A", "GIT_COMMITTER_EMAIL": "a@example.com",
	} {
		if err := os.Setenv(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
	if err := os.RemoveAll(scratch); err != nil {
		log.Fatal(err)
	}
}

// world is a stand-in with the repository o/r, a local repository, and a clock that only sleeping moves.
type world struct {
	*testing.T
	hub   *fakegithub.Server
	repo  git.Runner
	slept atomic.Int64
	waits []time.Duration
}

var home = Repo{Host: dotCom, Owner: "o", Name: "r"}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{T: t, repo: git.Runner{Dir: filepath.Join(t.TempDir(), "folder")}}
	dir := filepath.Join(scratch, "hub")
	var err error
	w.hub, err = fakegithub.Start(fakegithub.Options{Dir: dir, Now: w.now})
	w.must(err)
	t.Cleanup(func() {
		w.must(w.hub.Close())
		w.must(os.RemoveAll(dir))
	})
	w.must(w.hub.WriteConfig(os.Getenv("GH_CONFIG_DIR"), "ghe.example"))
	hosts := filepath.Join(os.Getenv("GH_CONFIG_DIR"), "hosts.yml")
	text, err := os.ReadFile(hosts)
	w.must(err)
	w.write(hosts, string(text)+"  git_protocol: ssh\n")
	w.write(filepath.Join(scratch, ".gitconfig"), w.hub.GitConfig())
	w.must(w.hub.AddRepo(fakegithub.Repo{Name: "o/r"}))
	w.must(os.Mkdir(w.repo.Dir, 0o700))
	w.git("init", "--initial-branch=main")
	return w
}

// newClone is newWorld with one commit on main, pushed to origin.
func newClone(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.git("remote", "add", "origin", "https://github.com/o/r.git")
	w.commit("file", "one")
	w.git("push", "origin", "main")
	return w
}

func (w *world) now() time.Time {
	return time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC).Add(time.Duration(w.slept.Load()))
}

func (w *world) options() Options {
	return Options{
		Now:    w.now,
		OnWait: func(d time.Duration) { w.waits = append(w.waits, d) },
		Sleep: func(ctx context.Context, d time.Duration) error {
			w.slept.Add(int64(d))
			return ctx.Err()
		},
	}
}

func (w *world) connect() *Client {
	w.Helper()
	client, err := Connect(w.Context(), dotCom, w.options())
	w.must(err)
	return client
}

func (w *world) resolve() Destination {
	w.Helper()
	dest, err := Resolve(w.Context(), w.repo, Settings{})
	w.must(err)
	return dest
}

// failNext gives each of the next requests its fault.
func (w *world) failNext(faults ...fakegithub.Fault) {
	var seen atomic.Int64
	w.hub.Inject(func(fakegithub.Request) fakegithub.Fault {
		if i := int(seen.Add(1)) - 1; i < len(faults) {
			return faults[i]
		}
		return fakegithub.Fault{}
	})
}

func (w *world) git(args ...string) string {
	w.Helper()
	out, err := w.repo.Output(w.Context(), args...)
	w.must(err)
	return out
}

func (w *world) commit(file, text string) string {
	w.Helper()
	w.write(filepath.Join(w.repo.Dir, file), text)
	w.git("add", file)
	w.git("commit", "-m", text)
	return w.git("rev-parse", "HEAD")
}

func (w *world) write(path, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(text), 0o700))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// wantProblem checks that err has a remedy, and that its cause or remedy holds phrase.
func (w *world) wantProblem(err error, phrase string) {
	w.Helper()
	if err == nil {
		w.Fatalf("no error, want one with %q", phrase)
	}
	if got := problem.From(err); got.Remedy == "" || !strings.Contains(got.Cause+"\n"+got.Remedy, phrase) {
		w.Errorf("got %q with remedy %q, want %q", got.Cause, got.Remedy, phrase)
	}
}

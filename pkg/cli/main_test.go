package cli

import (
	"context"
	"encoding/json"
	"log"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/git"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "--exit-when-idle") {
		log.Fatal("a command tried to start a supervisor, in place of the stand-in")
	}
	if slices.Contains(os.Args, "serve") {
		os.Exit(Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	testenv.Seed(500)
	m.Run()
}

// rig runs commands in this process, in a new repository, against a stand-in for the supervisor.
// The stand-in refuses every call that the test has not given an answer to.
type rig struct {
	*testing.T
	paths config.Paths
	// repo is the current folder, and head its one commit.
	repo, head string
	stdin      string

	mu  sync.Mutex
	mux wire.Mux
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, mux: wire.Mux{}}
	r.isolate()
	r.repo, r.head = r.newRepository()
	t.Chdir(r.repo)
	api.Hello.Handle(r.mux, func(context.Context, *wire.Conn, wire.None) (api.Identity, error) { return api.Self() })
	listener, err := net.Listen("unix", r.paths.Socket())
	r.must(err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			r.mu.Lock()
			go maps.Clone(r.mux).Serve(t.Context(), conn)
			r.mu.Unlock()
		}
	}()
	return r
}

// isolate leaves the commands no variable, program, engine or Ollama of this machine's, but git.
func (r *rig) isolate() {
	gitProgram, err := exec.LookPath("git")
	r.must(err)
	// A test's own folder can have too long a name for a socket.
	home, err := os.MkdirTemp("", "cli")
	r.must(err)
	r.Cleanup(func() { _ = os.RemoveAll(home) })
	r.must(os.Symlink(gitProgram, filepath.Join(home, "git")))
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name != "TMPDIR" {
			r.Setenv(name, "")
			r.must(os.Unsetenv(name))
		}
	}
	testenv.IsolateGit(r.T)
	r.Setenv("PATH", home)
	r.Setenv("FORGE_HOME", home)
	r.Setenv("DOCKER_HOST", "unix://"+filepath.Join(home, "no-engine"))
	r.Setenv("FORGE_NOTIFY", config.None)
	r.serveOllama()
	r.paths, err = config.FindPaths()
	r.must(err)
	r.must(r.paths.Create())
	r.must(os.WriteFile(r.stateFile(), nil, 0o600))
}

func (r *rig) stateFile() string { return filepath.Join(r.paths.State, "state.db") }

func (r *rig) newRepository() (root, head string) {
	root, err := filepath.EvalSymlinks(r.TempDir())
	r.must(err)
	testenv.WriteTree(r, root, map[string]string{"README": root})
	r.git(root, "init", "--quiet", "--template=", "--initial-branch=main")
	r.git(root, "add", ".")
	r.git(root, "commit", "--quiet", "--message=Begin")
	return root, r.git(root, "rev-parse", "HEAD")
}

func (r *rig) git(dir string, args ...string) string {
	r.Helper()
	out, err := git.Runner{Dir: dir}.Output(r.Context(), args...)
	r.must(err)
	return out
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// calls holds the requests of one kind that the stand-in has had.
type calls[In any] struct {
	rig      *rig
	requests []api.Request[In]
}

// handle has the stand-in answer op with a function.
func handle[In, Out any](
	r *rig, op wire.Op[api.Request[In], Out], reply func(context.Context, *wire.Conn, In) (Out, error),
) *calls[In] {
	c := &calls[In]{rig: r}
	r.mu.Lock()
	defer r.mu.Unlock()
	op.Handle(r.mux, func(ctx context.Context, conn *wire.Conn, request api.Request[In]) (Out, error) {
		r.mu.Lock()
		c.requests = append(c.requests, request)
		r.mu.Unlock()
		return reply(ctx, conn, request.Args)
	})
	return c
}

// answer has the stand-in answer op with a value.
func answer[In, Out any](r *rig, op wire.Op[api.Request[In], Out], reply Out) *calls[In] {
	return handle(r, op, func(context.Context, *wire.Conn, In) (Out, error) { return reply, nil })
}

// refuse has the stand-in answer op with an error.
func refuse[In, Out any](r *rig, op wire.Op[api.Request[In], Out], err error) {
	handle(r, op, func(context.Context, *wire.Conn, In) (none Out, _ error) { return none, err })
}

// take returns the requests since it was last called.
func (c *calls[In]) take() []api.Request[In] {
	c.rig.mu.Lock()
	defer c.rig.mu.Unlock()
	taken := c.requests
	c.requests = nil
	return taken
}

// one returns the arguments of the only request since the last look.
func (c *calls[In]) one() In {
	c.rig.Helper()
	requests := c.take()
	if len(requests) != 1 {
		c.rig.Fatalf("the supervisor had %d requests, and not one", len(requests))
	}
	return requests[0].Args
}

func (c *calls[In]) none() {
	c.rig.Helper()
	if requests := c.take(); len(requests) > 0 {
		c.rig.Errorf("the supervisor was asked %+v", requests)
	}
}

// result is what a command has printed.
type result struct {
	rig      *rig
	out, err string
}

// forge runs a command line, which is split at spaces and followed by more, and expects an exit code.
func (r *rig) forge(code int, line string, more ...string) result {
	r.Helper()
	var out, err strings.Builder
	got := Main(append(strings.Fields(line), more...), strings.NewReader(r.stdin), &out, &err)
	if got != code {
		r.Fatalf("forge %s exited with %d, and not %d:\n%s%s", line, got, code, &out, &err)
	}
	return result{r, out.String(), err.String()}
}

// prints expects all of standard output, with any run of spaces as one.
func (res result) prints(lines ...string) result {
	res.rig.Helper()
	var got []string
	for line := range strings.Lines(res.out) {
		got = append(got, strings.Join(strings.Fields(line), " "))
	}
	same(res.rig, got, lines)
	return res
}

// says expects parts of standard error.
func (res result) says(parts ...string) result {
	res.rig.Helper()
	for _, part := range parts {
		if !strings.Contains(res.err, part) {
			res.rig.Errorf("standard error lacks %q:\n%s", part, res.err)
		}
	}
	return res
}

// hasJSON expects an array of one object, which has these fields among others.
func (res result) hasJSON(fields string) result {
	res.rig.Helper()
	var got []map[string]any
	var want map[string]any
	res.rig.must(json.Unmarshal([]byte(res.out), &got))
	res.rig.must(json.Unmarshal([]byte(fields), &want))
	if len(got) != 1 {
		res.rig.Fatalf("printed %s", res.out)
	}
	maps.DeleteFunc(got[0], func(name string, _ any) bool { _, wanted := want[name]; return !wanted })
	same(res.rig, got[0], want)
	return res
}

func same[T any](r *rig, got, want T) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("got  %+v\nwant %+v", got, want)
	}
}

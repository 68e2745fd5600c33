package promote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/git"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/github/fakegithub"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

// hub serves every test, because go-gh reads its settings once.
var hub *fakegithub.Server

func TestMain(m *testing.M) {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		log.Fatal("a test tried to start a supervisor, in place of the stand-in")
	}
	dir, err := os.MkdirTemp("", "promote")
	must(err)
	hub, err = fakegithub.Start(fakegithub.Options{Dir: dir})
	must(err)
	must(hub.WriteConfig(filepath.Join(dir, "gh")))
	must(os.WriteFile(filepath.Join(dir, ".gitconfig"), []byte(hub.GitConfig()+"[core]\nfsync = none\n[maintenance]\nauto = false\n"), 0o600))
	path := os.Getenv("PATH")
	os.Clearenv()
	for name, value := range map[string]string{
		"PATH": path, "TMPDIR": dir, "HOME": dir, "GH_CONFIG_DIR": filepath.Join(dir, "gh"), "GH_PATH": filepath.Join(dir, "no-gh"),
		"GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "file", "GIT_TERMINAL_PROMPT": "0",
	} {
		must(os.Setenv(name, value))
	}
	testenv.Seed(3000)
	m.Run()
	must(hub.Close())
	must(os.RemoveAll(dir))
}

// world is a repository on GitHub, with the clones of a user, an agent and a colleague, and a stand-in for the supervisor.
// The forge's PR #1 is the agent's HEAD, into its branch base.
type world struct {
	*testing.T
	name                           string
	user, agent, colleague, github repotest.Dir
	link                           control.Link

	mu      sync.Mutex
	details api.ItemDetails
	// onJournal runs after each entry.
	onJournal func()
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	// A test's own folder can have too long a name for a socket.
	home, err := os.MkdirTemp("", "w")
	repotest.Check(t, err)
	top := repotest.Dir{T: t, Path: home}
	w := &world{T: t, name: "o/" + filepath.Base(home), user: top.Sub("user"), agent: top.Sub("agent"), colleague: top.Sub("colleague")}
	w.github = repotest.Dir{T: t, Path: hub.RepoDir(w.name)}
	repotest.Check(t, hub.AddRepo(fakegithub.Repo{Name: w.name}))
	top.Sh(`for who in user agent colleague; do
			git init -qb main --template= $who
			printf '[user]\nname = %s\nemail = %s@example.com\n[remote "origin"]\nurl = https://github.com/%s.git\n' $who $who "$1" >> $who/.git/config
		done
		cd user; echo a > a; git add a; git commit -qm First; git push -q origin main
		cd ../agent; git pull -q origin main; git branch base`, w.name)
	w.details.Item = api.Item{ID: 1, Item: model.Item{Kind: model.PullRequest, Title: "Work", Body: "About it", Base: "main", State: model.Open}}
	w.details.Standing, w.details.LocalBase = api.Standing{State: api.Approved, From: 1}, "main"
	w.serve(home)
	return w
}

func (w *world) serve(home string) {
	paths := config.Paths{Config: home, State: home}
	repotest.Check(w, paths.Create())
	w.link = control.Link{Client: control.Client{Paths: paths}}
	mux := wire.Mux{}
	api.Hello.Handle(mux, func(context.Context, *wire.Conn, wire.None) (api.Identity, error) { return api.Self() })
	api.Examine.Handle(mux, func(context.Context, *wire.Conn, api.Request[int64]) (details api.ItemDetails, err error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		stored, _ := json.Marshal(w.details)
		err = json.Unmarshal(stored, &details)
		return details, err
	})
	api.Pack.Handle(mux, func(ctx context.Context, conn *wire.Conn, request api.Request[api.PackRequest]) (wire.None, error) {
		var pack strings.Builder
		err := git.Runner{Dir: w.agent.Path}.Stream(ctx, strings.NewReader(request.Args.Want+"\n"), &pack, "pack-objects", "--revs", "--stdout", "-q")
		return wire.None{}, cmp.Or(err, conn.Send(wire.Data, []byte(pack.String())))
	})
	api.Journal.Handle(mux, func(_ context.Context, _ *wire.Conn, request api.Request[api.JournalRequest]) (wire.None, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.details.Review.Promotion = &request.Args.Promotion
		if w.onJournal != nil {
			w.onJournal()
		}
		return wire.None{}, nil
	})
	api.Conclude.Handle(mux, func(context.Context, *wire.Conn, api.Request[int64]) (api.Item, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.details.Review.Promotion.Concluded = true
		return api.Item{}, nil
	})
	listener, err := net.Listen("unix", paths.Socket())
	repotest.Check(w, err)
	w.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go mux.Serve(w.Context(), conn)
		}
	}()
}

// commits adds a commit for each name, with a file of that name.
func commits(clone repotest.Dir, names ...string) {
	clone.T.Helper()
	clone.Sh(`for name; do echo $name > $name; git add $name; git commit -qm $name; done`, names...)
}

// newRun returns a command for PR #1, which prints to out.
func (w *world) newRun(options Options, out io.Writer) *Run {
	w.Helper()
	ids := strings.Fields(w.agent.Sh("git rev-parse HEAD base"))
	w.mu.Lock()
	w.details.HeadID, w.details.BaseID = ids[0], ids[1]
	w.mu.Unlock()
	repo, err := workspace.Open(w.Context(), w.user.Path)
	repotest.Check(w, err)
	options.ID = 1
	run := &Run{Options: options, Console: &ui.Console{In: strings.NewReader(""), Out: out, Err: out}, Link: w.link, Repo: repo}
	run.Link.Reporter = run.Console
	return run
}

// promotes runs a promotion that must succeed, and print phrases.
func (w *world) promotes(options Options, phrases ...string) Result {
	w.Helper()
	var out strings.Builder
	results, err := w.newRun(options, &out).Do(w.Context())
	if err != nil {
		w.Fatalf("%v\n%s", err, out.String())
	}
	w.contains(out.String(), phrases...)
	return results[0]
}

// refuses runs one that must fail with phrases, and change neither GitHub nor the journal.
func (w *world) refuses(options Options, phrases ...string) {
	w.Helper()
	before := w.state()
	w.fails(options, phrases...)
	if after := w.state(); after != before {
		w.Fatalf("a refusal changed\n%s\nto\n%s", before, after)
	}
}

func (w *world) fails(options Options, phrases ...string) {
	w.Helper()
	_, err := w.newRun(options, io.Discard).Do(w.Context())
	if err == nil {
		w.Fatalf("the promotion went through, and was to fail with %q", phrases)
	}
	w.contains(problem.From(err).Cause+"\n"+problem.From(err).Remedy, phrases...)
}

func (w *world) state() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return fmt.Sprintf("%s\n%+v\n%+v", w.github.Sh("git for-each-ref refs/heads"), hub.Items(w.name), w.details.Review.Promotion)
}

func (w *world) contains(text string, phrases ...string) {
	w.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			w.Fatalf("%q is not in:\n%s", phrase, text)
		}
	}
}

func (w *world) equal(what, got, want string) {
	w.Helper()
	if got != want {
		w.Fatalf("%s is\n%s\nwant\n%s", what, got, want)
	}
}

// onGitHub changes PR #1 there.
func (w *world) onGitHub(change func(*fakegithub.Item)) {
	w.Helper()
	repotest.Check(w, hub.ChangeItem(w.name, 1, change))
}

// colleaguePushes adds a commit to a branch on GitHub, and returns it.
func (w *world) colleaguePushes(branch, name string) string {
	w.Helper()
	w.colleague.Sh(`git fetch -q origin "$1"; git checkout -q --detach FETCH_HEAD`, branch)
	commits(w.colleague, name)
	return w.colleague.Sh(`git push -q origin "HEAD:refs/heads/$1"; git rev-parse HEAD`, branch)
}

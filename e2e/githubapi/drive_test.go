package githubapi

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/gateway"
	"forge/pkg/git"
	"forge/pkg/model"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/github/fakegithub"
)

const project, fork = "o/r", "o/fork"

// recorder is the stand-in behind listeners of the test's own.
type recorder struct {
	hub       *fakegithub.Server
	mu        sync.Mutex
	exchanges []exchange
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	var body bytes.Buffer
	r.Body = io.NopCloser(io.TeeReader(r.Body, &body))
	held := httptest.NewRecorder()
	rec.hub.ServeHTTP(held, r)
	if r.Host != fakegithub.LogHost {
		rec.exchanges = append(rec.exchanges, exchange{
			route: r.Pattern, method: r.Method, path: r.URL.Path, query: r.URL.RawQuery, accept: r.Header.Get("Accept"), body: body.String(),
			status: held.Code, header: held.Header(), reply: held.Body.String(),
		})
	}
	maps.Copy(w.Header(), held.Header())
	w.WriteHeader(held.Code)
	_, _ = held.Body.WriteTo(w)
}

// record has the client and the gateway make every request that they can, of a stand-in that has some of everything.
func record(t *testing.T) *recorder {
	t.Helper()
	testenv.IsolateGit(t)
	// A socket's path must be short.
	dir, err := os.MkdirTemp("/tmp", "api")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	hub, err := fakegithub.Start(fakegithub.Options{Dir: dir})
	must(t, err)
	t.Cleanup(func() { must(t, hub.Close()) })
	rec := &recorder{hub: hub}
	socket := filepath.Join(dir, "recorder.sock")
	listener, err := net.Listen("unix", socket)
	must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: rec, ReadHeaderTimeout: time.Minute}}
	server.Start()
	t.Cleanup(server.Close)
	testenv.WriteTree(t, dir, map[string]string{"gh/config.yml": "http_unix_socket: " + socket + "\n"})
	t.Setenv("GH_CONFIG_DIR", filepath.Join(dir, "gh"))
	t.Setenv("GH_TOKEN", fakegithub.Token)
	fill(t, hub)
	useGateway(t, rec)
	useClient(t, hub)
	return rec
}

// fill makes PR 1, issue 2, the merged PR 3, and more than a page of other issues.
func fill(t *testing.T, hub *fakegithub.Server) {
	t.Helper()
	must(t, hub.AddRepo(fakegithub.Repo{Name: project}))
	work := git.Runner{Dir: t.TempDir()}
	must(t, work.Run(t.Context(), "init"))
	for _, branch := range []string{"main", "done", "topic", "next"} {
		must(t, work.Run(t.Context(), "commit", "--allow-empty", "-m", branch))
		must(t, work.Run(t.Context(), "push", hub.RepoDir(project), "HEAD:refs/heads/"+branch))
	}
	must(t, hub.AddRepo(fakegithub.Repo{Name: fork, ForkOf: project}))
	remarks := []fakegithub.Remark{{Author: "ann", Body: "Hello", Edited: time.Now()}, {Author: "ci[bot]", Hidden: true}}
	must(t, hub.Seed(project,
		fakegithub.Item{Pull: true, Title: "PR", HeadRepo: fork, Head: "topic", Base: "main", Draft: true, Labels: []string{"bug"}, Remarks: remarks},
		fakegithub.Item{Title: "Issue", Labels: []string{"bug"}, Remarks: remarks},
		fakegithub.Item{Pull: true, Title: "Done", Head: "done", Base: "main"}))
	must(t, hub.MergePull(project, 3))
	must(t, hub.Seed(project, make([]fakegithub.Item, 101)...))
	must(t, hub.AddCollaborator(project, "ann", "maintain"))
	must(t, hub.AddThread(project, 1, fakegithub.Remark{Author: "bob", Path: "a", Line: 1, Hunk: "@@"}, fakegithub.Remark{Author: "ann"}))
	must(t, hub.AddThread(project, 1, fakegithub.Remark{Path: "a", Line: 1, Outdated: true}))
	for _, state := range []string{"APPROVED", "CHANGES_REQUESTED", "DISMISSED", "PENDING"} {
		must(t, hub.AddRemarks(project, 1, fakegithub.Remark{Author: "bob", Review: state}, fakegithub.Remark{Author: "bob", Path: "b"}))
	}
	must(t, hub.FailJob(project, 1, "test", "FAIL"))
	for _, state := range []string{"queued", "in_progress", "success", "cancelled", "timed_out", "action_required"} {
		must(t, hub.AddCheck(project, 1, fakegithub.Check{Name: state, State: state, Run: true}))
	}
	for _, state := range []string{"pending", "success", "failure", "error"} {
		must(t, hub.AddCheck(project, 1, fakegithub.Check{Name: state, State: state}))
	}
}

func useGateway(t *testing.T, rec *recorder) {
	t.Helper()
	api := httptest.NewServer(rec)
	defer api.Close()
	streams, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, streams.Close()) }()
	go gateway.New(gateway.Session{
		Ready: func() error { return nil }, Record: func(model.Event) {},
		GitHub: gateway.GitHub{API: api.URL, Repo: project, Token: fakegithub.Token, Transport: api.Client().Transport},
	}).Serve(streams)
	for _, asked := range []string{
		"?kind=" + string(model.PullRequest) + "&state=all&page=1", "?kind=" + string(model.Issue) + "&state=open&page=1",
		"/1?with=remarks,checks,commits,counts", "/2?with=remarks", "/3?with=", "/1/diff?", "/1/patch?",
	} {
		reply, err := http.Get("http://" + streams.Addr().String() + guestapi.GitHubPath + asked + "&repo=" + project)
		must(t, err)
		must(t, reply.Body.Close())
		if reply.StatusCode != http.StatusOK {
			t.Errorf("the gateway answers %s with %s", asked, reply.Status)
		}
	}
}

func useClient(t *testing.T, hub *fakegithub.Server) {
	t.Helper()
	ctx := t.Context()
	client, err := github.Connect(ctx, "github.com", github.Options{Sleep: func(context.Context, time.Duration) error { return nil }})
	must(t, err)
	repo := github.Repo{Host: "github.com", Owner: "o", Name: "r"}
	dest := github.Destination{Base: github.Remote{Repo: repo}, Head: github.Remote{Repo: github.Repo{Host: repo.Host, Owner: "o", Name: "fork"}}}
	text := github.Content{Title: "Title", Body: "Body"}
	onMain := github.Content{Title: "Title", Body: "Body", Base: "main"}
	var pull github.Pull
	uses := []struct {
		method string
		call   func() error
	}{
		{"Login", func() error { return nil }},
		{"Facts", func() error { return second(client.Facts(ctx, repo)) }},
		{"Check", func() error { return client.Check(ctx, dest, model.PullRequest) }},
		{"CreatePull", func() error { return second(client.CreatePull(ctx, dest, "next", onMain, true)) }},
		{"CreateIssue", func() error { return second(client.CreateIssue(ctx, repo, text)) }},
		{"Get", func() error { return second(client.Get(ctx, repo, model.Issue, 2)) }},
		{"Update", func() error { return second(client.Update(ctx, repo, model.PullRequest, 1, onMain)) }},
		{"Update", func() error { return second(client.Update(ctx, repo, model.Issue, 2, text)) }},
		{"Find", func() error { return third(client.Find(ctx, repo, model.PullRequest, "none", time.Time{})) }},
		{"Find", func() error { return third(client.Find(ctx, repo, model.Issue, "none", time.Time{})) }},
		{"ReadIssue", func() error { return third(client.ReadIssue(ctx, repo, 2)) }},
		{"ReadPull", func() (err error) { pull, err = client.ReadPull(ctx, repo, 1); return err }},
		{"ReadFeedback", func() error { return second(client.ReadFeedback(ctx, pull)) }},
	}
	var called []string
	for _, use := range uses {
		must(t, use.call())
		called = append(called, use.method)
	}
	for method := range reflect.TypeFor[*github.Client]().Methods() {
		if !slices.Contains(called, method.Name) {
			t.Errorf("the requests of Client.%s were not checked: call it here", method.Name)
		}
	}

	hub.UseFineGrainedToken()
	must(t, hub.ChangeRepo(project, func(r *fakegithub.Repo) { r.ReadOnly, r.IssuesDisabled = true, true }))
	must(t, second(client.ReadFeedback(ctx, pull)))
	pull.Number = 999
	for i, err := range []error{
		second(client.CreatePull(ctx, dest, "next", onMain, false)),
		second(client.CreatePull(ctx, dest, "missing", onMain, false)),
		second(client.CreateIssue(ctx, repo, text)),
		second(client.Get(ctx, repo, model.Issue, 2)),
		second(client.ReadPull(ctx, repo, pull.Number)),
		second(client.ReadFeedback(ctx, pull)),
	} {
		if err == nil {
			t.Errorf("refusal %d did not come", i)
		}
	}
}

func second[A any](_ A, err error) error { return err }

func third[A, B any](_ A, _ B, err error) error { return err }

package gitwire

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/git"
)

func run(t *testing.T, repo git.Runner, args ...string) string {
	t.Helper()
	output, err := repo.Output(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func newRepository(t *testing.T, options ...string) git.Runner {
	t.Helper()
	testenv.IsolateGit(t)
	repo := git.Runner{Dir: t.TempDir(), Env: []string{"no_proxy=127.0.0.1"}}
	run(t, repo, append([]string{"init", "--quiet", "--initial-branch=main"}, options...)...)
	return repo
}

func commit(t *testing.T, repo git.Runner, message string) string {
	t.Helper()
	run(t, repo, "commit", "--allow-empty", "-m", message)
	return run(t, repo, "rev-parse", "HEAD")
}

// answer runs one of git's server programs as an HTTP server would.
func answer(t *testing.T, repo git.Runner, service Service, request io.Reader, options ...string) *bytes.Buffer {
	t.Helper()
	var reply bytes.Buffer
	args := slices.Concat([]string{strings.TrimPrefix(string(service), "git-"), "--stateless-rpc"}, options, []string{"."})
	if err := repo.Stream(t.Context(), request, &reply, args...); err != nil {
		t.Error(err)
	}
	return &reply
}

// serve puts this package between a real client and a real server, and turns away pushes to refs/heads/closed.
func serve(t *testing.T, repo git.Runner) string {
	t.Helper()
	mux := http.NewServeMux()
	handle := func(pattern string, reply func(*http.Request) ([]byte, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, err := reply(r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			if service := r.URL.Query().Get("service"); service != "" {
				w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
			}
			_, _ = io.Copy(w, bytes.NewReader(body))
		})
	}
	handle("/info/refs", func(r *http.Request) ([]byte, error) {
		service := Service(r.URL.Query().Get("service"))
		offer, err := ReadAdvertisement(io.MultiReader(bytes.NewReader(section("# service")), answer(t, repo, service, nil, "--advertise-refs")))
		return offer.Encode(service), err
	})
	handle("/git-upload-pack", func(r *http.Request) ([]byte, error) {
		fetch, err := ReadFetch(r.Body)
		if err != nil {
			return nil, err
		}
		// Upload-pack fails when a request for a shallow list stops short of "done", though its answer is whole.
		var reply bytes.Buffer
		_ = repo.Stream(r.Context(), bytes.NewReader(fetch.Encode()), &reply, "upload-pack", "--stateless-rpc", ".")
		return reply.Bytes(), nil
	})
	handle("/git-receive-pack", func(r *http.Request) ([]byte, error) {
		push, err := ReadPush(r.Body)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(push.Updates, func(u Update) bool { return u.Ref == "refs/heads/closed" }) {
			_, err := io.Copy(io.Discard, r.Body)
			return push.Rejection(func(Update) string { return "it is closed" }), err
		}
		return answer(t, repo, ReceivePack, io.MultiReader(bytes.NewReader(push.Encode()), r.Body)).Bytes(), nil
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestValidRefAgreesWithGit(t *testing.T) {
	repo, ctx := newRepository(t), t.Context()
	pieces := rapid.SampledFrom([]string{
		"a", "/", "@", "b", ".", "-", "/@", "{", "}", ".lock", "é", "\u00a0", "\u2028", "\xff", "#", "%", "+", "'", "\"", "]", "HEAD",
		" ", "~", "^", ":", "?", "*", "[", "\\", "\n", "\x7f",
	})
	rapid.Check(t, func(t *rapid.T) {
		branch := strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(t, "pieces"), "")
		err := repo.Run(ctx, "check-ref-format", BranchPrefix+branch)
		if err != nil && !git.Exited(err, 1) {
			t.Fatal(err)
		}
		// Wherever git takes a short name, it reads these two as an option and as HEAD.
		want := err == nil && !strings.HasPrefix(branch, "-") && branch != "@"
		if got := ValidRef(BranchPrefix + branch); got != want {
			t.Fatalf("%q: got %t", branch, got)
		}
	})
}

func TestGitPushesAndClonesOddBranchNames(t *testing.T) {
	for _, branch := range []string{"main", "fix/#12+é", "a/@", "no\u00a0break"} {
		server, client := newRepository(t, "--bare", "--initial-branch="+branch), newRepository(t)
		url, id := serve(t, server), commit(t, client, "first")
		run(t, client, "push", url, "HEAD:"+BranchPrefix+branch, "HEAD:refs/heads/master")
		clone := git.Runner{Dir: t.TempDir()}
		run(t, client, "clone", url, clone.Dir)
		if got := run(t, clone, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"); got != id+"\n"+BranchPrefix+branch {
			t.Errorf("the clone of %q is at %q", branch, got)
		}
	}
}

func TestGitFetchesShallowlyThenTheRest(t *testing.T) {
	server, client := newRepository(t), newRepository(t)
	for range 4 {
		commit(t, server, "more")
	}
	url := serve(t, server)
	for _, step := range [][2]string{{"--depth=1", "1"}, {"--deepen=1", "2"}, {"--unshallow", "4"}} {
		run(t, client, "fetch", step[0], url, "main:copy")
		if got := run(t, client, "rev-list", "--count", "copy"); got != step[1] {
			t.Errorf("%s left %s commits", step[0], got)
		}
	}
}

func TestGitPrintsARejectionsReason(t *testing.T) {
	server, client := newRepository(t, "--bare"), newRepository(t)
	commit(t, client, "first")
	err := client.Run(t.Context(), "push", serve(t, server), "HEAD:refs/heads/closed")
	if !git.Exited(err, 1) || !strings.Contains(err.Error(), "[remote rejected] HEAD -> closed (it is closed)") {
		t.Errorf("got %v", err)
	}
}

func TestAPackTravelsBetweenTwoServers(t *testing.T) {
	from, to := newRepository(t), newRepository(t, "--bare")
	first, second := commit(t, from, "first"), commit(t, from, "second")
	run(t, from, "branch", "old", first)
	send := func(update Update, haves ...string) error {
		pack, err := ReadPack(answer(t, from.With("GIT_PROTOCOL="+CommandProtocol), UploadPack, bytes.NewReader(PackRequest(update.New, haves))))
		if err != nil {
			t.Fatal(err)
		}
		head := Push{Updates: []Update{update}, Capabilities: []string{"report-status"}}.Encode()
		return ReadReport(answer(t, to, ReceivePack, io.MultiReader(bytes.NewReader(head), pack)))
	}
	if err := send(Update{"refs/heads/a", ZeroID, first}); err != nil {
		t.Fatal(err)
	}
	if err := send(Update{"refs/heads/a", first, second}, otherID, first); err != nil {
		t.Fatal(err)
	}
	if err := send(Update{"refs/heads/a", ZeroID, first}); err == nil || !strings.Contains(err.Error(), "refs/heads/a") {
		t.Errorf("a stale update gave %v", err)
	}
	if got := run(t, to, "rev-parse", "a"); got != second {
		t.Errorf("the branch is at %s", got)
	}
}

func TestAListHasTheRefsAskedForAndNoOthers(t *testing.T) {
	repo := newRepository(t).With("GIT_PROTOCOL=" + CommandProtocol)
	list := func(prefixes ...string) []Ref {
		found, err := ReadList(answer(t, repo, UploadPack, bytes.NewReader(ListRequest(prefixes))))
		if err != nil {
			t.Fatal(err)
		}
		return found.Refs
	}
	if got := list(BranchPrefix); len(got) > 0 {
		t.Errorf("an empty repository has %v", got)
	}
	id := commit(t, repo, "first")
	for _, ref := range []string{"refs/heads/agent/café", "refs/heads/other", "refs/forge/a/work-1"} {
		run(t, repo, "update-ref", ref, id)
	}
	want := []Ref{{"refs/heads/agent/café", id}, {"refs/heads/main", id}}
	if got := list("refs/heads/agent/", "refs/heads/main"); !slices.Equal(got, want) {
		t.Errorf("the list is %v", got)
	}
}

func TestARefusalIsNeitherAListNorAPack(t *testing.T) {
	refusal := section("ERR upload-pack: not our ref")
	if _, err := ReadPack(bytes.NewReader(refusal)); err == nil || !strings.Contains(err.Error(), "not our ref") {
		t.Errorf("as a pack it gives %v", err)
	}
	if _, err := ReadList(bytes.NewReader(refusal)); err == nil || !strings.Contains(err.Error(), "not our ref") {
		t.Errorf("as a list it gives %v", err)
	}
}

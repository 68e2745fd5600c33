package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

const everyScope = "write:admin write:repository write:issue read:user"

// ownGitea is one that the user runs, below a path of a reverse proxy.
type ownGitea struct {
	testing.TB
	url, direct, password string
	// admin is alice's token with every scope, which forge never gets.
	admin string
	down  atomic.Bool
}

func startOwnGitea(t *testing.T) *ownGitea {
	t.Helper()
	port := closedPort(t)
	dir, g := serverFolder(t), &ownGitea{TB: t, direct: fmt.Sprintf("http://127.0.0.1:%d", port)}
	runServer(t, "Gitea", exec.Command("rig/own-gitea", dir, fmt.Sprint(port)), func() bool {
		res, err := http.Get(g.direct + "/api/healthz")
		return err == nil && res.Body.Close() == nil
	})
	password, err := os.ReadFile(filepath.Join(dir, "password"))
	must(t, err)
	g.password = strings.TrimSpace(string(password))
	g.admin = g.token("alice", "all")

	target, err := url.Parse(g.direct)
	must(t, err)
	proxy, others := http.StripPrefix("/git", httputil.NewSingleHostReverseProxy(target)), regexp.MustCompile(`/(alice|reviewer|forge)(/|$)`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path, _, _ := strings.Cut(r.URL.Path, "/collaborators/"); others.MatchString(path) {
			t.Errorf("forge asked for %s %s, which is not its own", r.Method, r.URL.Path)
		}
		if g.down.Load() {
			panic(http.ErrAbortHandler)
		}
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	g.url = server.URL + "/git"
	return g
}

// api makes a request that must succeed. as is a token, or a name for the one password.
func (g *ownGitea) api(as, method, path, body string) string {
	g.Helper()
	request, err := http.NewRequest(method, g.direct+"/api/v1"+path, strings.NewReader(body))
	must(g, err)
	request.Header.Set("Content-Type", "application/json")
	if request.SetBasicAuth(as, g.password); len(as) == len(g.admin) {
		request.Header.Set("Authorization", "token "+as)
	}
	res, err := http.DefaultClient.Do(request)
	must(g, err)
	reply, err := io.ReadAll(res.Body)
	if must(g, errors.Join(err, res.Body.Close())); res.StatusCode >= http.StatusMultipleChoices {
		g.Fatalf("%s %s: %s: %s", method, path, res.Status, reply)
	}
	return string(reply)
}

func (g *ownGitea) token(name, scopes string) string {
	g.Helper()
	var made struct{ SHA1 string }
	body := fmt.Sprintf(`{"name": %q, "scopes": ["%s"]}`, scopes, strings.ReplaceAll(scopes, " ", `", "`))
	must(g, json.Unmarshal([]byte(g.api(name, "POST", "/users/"+name+"/tokens", body)), &made))
	return made.SHA1
}

// inventory names every account and repository.
func (g *ownGitea) inventory() string {
	g.Helper()
	all := g.api(g.admin, "GET", "/admin/users", "") + g.api(g.admin, "GET", "/repos/search", "")
	return strings.Join(regexp.MustCompile(`"(login|full_name)":"[^"]+"`).FindAllString(all, -1), " ")
}

func TestSetUpOwnGitea(t *testing.T) {
	t.Parallel()
	g, install := startOwnGitea(t), newInstall(t)
	// These have the names of the bundled forge's accounts.
	for _, name := range []string{"reviewer", "forge"} {
		g.api(g.admin, "POST", "/admin/users", fmt.Sprintf(`{"username": %q, "email": "%[1]s@example.com", "password": %q, "must_change_password": false}`, name, g.password))
	}
	g.api(g.admin, "POST", "/user/repos", `{"name": "project"}`)
	before, token := g.inventory(), g.token("alice", everyScope)
	install.env = append(install.env, "FORGE_FORGEJO_URL="+g.url+"/")

	u := install.inRepository(t)
	u.agent("true").exits(125, "FORGE_FORGEJO_TOKEN is not", g.url+"/user/settings/applications")
	u.with("FORGE_FORGEJO_TOKEN=wrong").agent("true").exits(125, "does not know FORGE_FORGEJO_TOKEN", "forge config set")
	u.with("FORGE_FORGEJO_TOKEN="+g.token("reviewer", everyScope)).forge("list").exits(1, "reviewer, who is no administrator")
	for scope := range strings.FieldsSeq(everyScope) {
		others := strings.Join(strings.Fields(strings.Replace(everyScope, scope, "", 1)), " ")
		u.with("FORGE_FORGEJO_TOKEN="+g.token("alice", others)).forge("list").exits(1, "lacks the scope "+scope, "make a token")
	}
	equal(t, "the forge after the bad tokens", g.inventory(), before)
	u.typing(token).forge("config", "set", "FORGE_FORGEJO_TOKEN", "-").exits(0)
	u.with("FORGE_FORGEJO_URL="+g.url+"/elsewhere").forge("list").exits(1, "does not answer as Gitea or Forgejo does", "FORGE_FORGEJO_URL")

	secrets := func(u *user) []string {
		return append(strings.Fields(u.sh(`grep -rhoE '"(token|password)":"[^"]+' "$FORGE_HOME/keys/forges" | cut -d'"' -f4`)), token)
	}
	var suite promoter
	setUpSuite(t, setUp{install: install, secrets: secrets, running: func(p promoter) {
		suite = p
		verdictsInOwnPage(p, g)
		pictureInOwnPage(p, g)
		feedbackInOwnPage(p, g)
		ownForgeGoesAway(p, g)
	}})
	if t.Failed() {
		return
	}

	p := suite.during(t)
	kept := p.forge("config").exits(0, "FORGE_FORGEJO_TOKEN").stdout + p.forge("logs", p.running).exits(0).stdout + p.sh(`cd "$FORGE_HOME"; cat supervisor.log state.db*`)
	lacks(t, kept, secrets(p.user)...)

	repo := "/repos" + strings.TrimSuffix(strings.TrimPrefix(p.listed(1).URL, g.url), "/pulls/1")
	g.api(g.admin, "PATCH", repo, `{"has_actions": true}`)
	p.agent("true").exits(125, "has Actions on", "turn Actions off")
	p.forge("resume", p.running, "--", "true").exits(125, "has Actions on")
	g.api(g.admin, "PATCH", repo, `{"has_actions": false}`)

	t.Run("switching forges loses nothing", func(t *testing.T) {
		p := p.during(t)
		bundled := p.with("FORGE_FORGEJO_URL=none", "FORGE_FORGEJO_TOKEN=")
		bundled.agent("gh issue create --title Bundled --body Here").exits(0, "issue #1")
		bundled.forge("resume", p.running, "--", "true").exits(125, "If it began in another forge", "FORGE_FORGEJO_URL")
		equal(t, "the first item in the user's forge", p.listed(1).Title, "feature")
		p.sh("git commit -q --amend -m Rewritten")
		equal(t, "the base after an amend", p.agent("git log -1 --format=%s origin/main", "--clean").exits(0).out(), "Rewritten")
		contains(t, g.api(g.admin, "GET", repo+"/branches/main", ""), `"protected":true`)
		equal(t, "the items in the bundled forge", len(bundled.items()), 1)
		bundled.forge("down", "--purge", "--yes").exits(0)
		equal(t, "the user's forge after a purge", g.inventory(), before)
	})
}

func verdictsInOwnPage(p promoter, g *ownGitea) {
	head := p.agentRuns(`pr paged >/dev/null; gh pr view "$(gh pr view --json url --jq .url)" >/dev/null; git rev-parse HEAD`)
	page := p.listed(2).URL
	repo := "/repos" + strings.TrimSuffix(strings.TrimPrefix(page, g.url), "/pulls/2")
	judge := func(as, event, commit string) {
		g.api(as, "POST", repo+"/pulls/2/reviews", fmt.Sprintf(`{"event": %q, "body": "So says %.8s", "commit_id": %q}`, event, as, commit))
	}
	equal(p, "where `forge open` leads", p.sh(`link=$(`+program+` open 2 --print); jar=$(mktemp)
		next=$(curl -s -c $jar -w '%{redirect_url}' -o /dev/null $link); curl -s -b $jar -w '%{redirect_url}' -o /dev/null $next`), page)
	contains(p, g.api(g.admin, "GET", repo, ""), `"private":true`, `"has_actions":false`)
	contains(p, g.api(g.admin, "GET", repo+"/pulls/2", ""), `-agent-`)

	g.api(g.admin, "PUT", repo+"/collaborators/reviewer", `{"permission": "write"}`)
	judge("reviewer", "APPROVED", head)
	equal(p, "an approval by someone called reviewer", p.listed(2).Approved, false)
	p.forge("review", "2").exits(0, "user/reviewer")
	waits := func() (kind string) {
		for _, entry := range p.inbox() {
			if entry.Number == 2 {
				kind = entry.Kind
			}
		}
		return kind
	}
	equal(p, "the PR's kind in the inbox", waits(), "review")
	judge("alice", "REQUEST_CHANGES", head)
	equal(p, "its kind after a request for changes in the page", waits(), "")
	p.refuses([]string{"promote", "2", "--yes"}, "changes")
	judge("alice", "APPROVED", head)
	equal(p, "its kind after an approval there", waits(), "promote")
	g.api("alice", "PATCH", repo+"/issues/2", `{"state": "closed"}`)
	equal(p, "its kind once it is closed there", waits(), "")
	g.api("alice", "PATCH", repo+"/issues/2", `{"state": "open"}`)
	equal(p, "the user's approval in the page", p.listed(2).Approved, true)

	// Each change comes between the reading and the verdict.
	newer := p.agentRuns("extend paged; git rev-parse HEAD")
	judge("alice", "APPROVED", head)
	p.refuses([]string{"promote", "2", "--yes"}, "Extend paged")
	const opened = `"$(cat ~/opened)"`
	p.agentRuns("gh pr view 2 --json body --jq .body > ~/opened; gh pr edit 2 --body Swapped")
	judge("alice", "APPROVED", newer)
	p.refuses([]string{"promote", "2", "--yes"}, "Swapped")
	judge("alice", "APPROVED", newer)
	p.agentRuns("gh pr edit 2 --body " + opened)
	p.refuses([]string{"promote", "2", "--yes"}, "changed back")
	p.approves("2")
	equal(p, "the user's approval in the terminal", p.promotes("2").Basis, "approved")
}

func ownForgeGoesAway(p promoter, g *ownGitea) {
	p.with("FORGE_FORGEJO_URL=none").forge("list").exits(1, "sessions are running with the forge at "+g.url, "FORGE_FORGEJO_URL")
	p.with("FORGE_FORGEJO_TOKEN=wrong").forge("list").exits(1, "does not know")
	g.down.Store(true)
	p.forge("list").exits(1, "cannot reach the forge at "+g.url, "Check FORGE_FORGEJO_URL")
	p.forge("inbox").exits(0, "what was last known", "cannot reach the forge at "+g.url)
	g.down.Store(false)

	// No command tells the next supervisor where the forge is.
	p.killSupervisor()
	serving := p.with("FORGE_FORGEJO_URL=none").command(program, "serve")
	must(p, serving.Start())
	p.docker("exec", p.stored("SELECT document ->> 'container' FROM sessions WHERE name = 'suite'"), "sh", "-c", "cd project; git push -q origin HEAD:refs/heads/recovered")
	_, _ = serving.Process.Kill(), serving.Wait()
	p.inside(p.running, "git ls-remote origin").exits(0, "refs/heads/recovered")
}

package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"forge/e2e/internal/realollama"
)

func TestSandboxHasNoPrivilegeAndNoMount(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	name := u.idle("--memory", "512m", "--cpus", "1")
	u.inside(name, `id -u; grep -E 'CapBnd|CapEff|NoNewPrivs' /proc/self/status; rg --version; curl --version`).
		exits(0, "1000\n", "CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "ripgrep", "curl")
	u.inside(name, "touch ~/mine /tmp/mine; touch /usr/local/bin/mine").exits(1, "/usr/local/bin/mine")
	equal(t, "the container", u.docker("inspect", "--format",
		`{{with .HostConfig}}{{.NetworkMode}} {{.Privileged}} {{.Memory}} {{.NanoCpus}} {{.PidsLimit}}{{end}}{{range .Mounts}} {{.Type}}{{end}}`, u.session(name).Container),
		"none false 536870912 1000000000 4096 volume")
}

func TestSandboxHasNoRouteToTheHostOrAnotherSession(t *testing.T) {
	t.Parallel()
	_, port := listenOnLoopback(t)
	dial := fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d", port)
	u := common.inRepository(t)
	one, other := u.idle(), u.idle()
	u.sh(dial)
	u.inside(one, dial).exits(1, "refused")
	// With loopback alone and no route, there is no other address to try.
	equal(t, "interfaces that are up, and routes", u.inside(one, "grep -lv down /sys/class/net/*/operstate; tail -n +2 /proc/net/route").exits(0).out(), "/sys/class/net/lo/operstate")

	u.inside(other, `setsid perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8099", Listen => 5); 1 while $s->accept' >/dev/null 2>&1 &
		until (exec 3<>/dev/tcp/127.0.0.1/8099) 2>/dev/null; do sleep 0.1; done`).exits(0)
	u.inside(one, "exec 3<>/dev/tcp/127.0.0.1/8099").exits(1, "refused")
	u.inside(other, "exec 3<>/dev/tcp/127.0.0.1/8099").exits(0)
}

// state opens the supervisor's database.
func (u *user) state() *sql.DB {
	u.Helper()
	db, err := sql.Open("sqlite", filepath.Join(u.install.home, "forge", "state.db")+"?_pragma=busy_timeout(10000)")
	must(u, err)
	return db
}

// stored returns one value from the supervisor's state.
func (u *user) stored(query string) (value string) {
	u.Helper()
	db := u.state()
	defer func() { _ = db.Close() }()
	must(u, db.QueryRow(query).Scan(&value))
	return value
}

// forgeSecrets reads every credential that the supervisor holds.
func (u *user) forgeSecrets() []string {
	u.Helper()
	tokens, stored := u.stored("SELECT group_concat(agent_token, ' ') FROM repositories"), u.stored("SELECT document FROM settings WHERE name = 'forge accounts'")
	var accounts struct{ OwnerPassword, ReviewerPassword string }
	must(u, json.Unmarshal([]byte(stored), &accounts))
	return append(strings.Fields(tokens), accounts.OwnerPassword, accounts.ReviewerPassword)
}

func TestNoSecretIsInsideOrInTheEnginesRecord(t *testing.T) {
	t.Parallel()
	const planted = "planted-in-the-users-shell"
	u := common.inRepository(t).with("GH_TOKEN="+planted, "ANTHROPIC_API_KEY="+planted, "AWS_SECRET_ACCESS_KEY="+planted)
	u.sh("git remote add origin https://user:" + planted + "@github.example/o/r.git")
	name := u.idle("--model", toolModel)
	u.inside(name, "git commit -qm Empty --allow-empty; gh pr create --title T --body B").exits(0)
	secrets := append(u.forgeSecrets(), planted)

	search := "cat > /dev/shm/wanted; grep -rlaFf /dev/shm/wanted /proc/[0-9]*/environ /proc/[0-9]*/cmdline /home /tmp /etc /var /run /usr/local 2>/dev/null || true"
	equal(t, "files with a secret", u.typing(strings.Join(secrets, "\n")).inside(name, search).exits(0).out(), "")
	contains(t, u.typing("no-key-needed").inside(name, search).exits(0).out(), "environ")
	traffic := u.inside(name, "GIT_TRACE_CURL=1 git fetch; git config --list").exits(0, "Recv header")
	lacks(t, traffic.stdout+traffic.stderr+u.docker("inspect", u.session(name).Container), secrets...)
}

func TestASessionReachesOnlyItsOwnRepository(t *testing.T) {
	t.Parallel()
	other := common.inRepository(t)
	other.sh("echo private > private.txt; git add .; git commit -qm Private")
	other.agent("git commit -qm Empty --allow-empty; gh pr create --title Private --body B").exits(0)
	slug := strings.Split(other.items()[0].URL, "/")[4]

	u := common.inRepository(t)
	name := u.idle()
	u.inside(name, "git ls-remote origin").exits(0, "refs/heads/main")
	equal(t, "PRs seen", u.inside(name, "gh pr list --state all").exits(0).out(), "")
	u.inside(name, "git fetch origin "+other.sh("git rev-parse HEAD")).exits(128, "unadvertised object")
	for _, path := range []string{
		"/forge/" + slug + ".git/info/refs?service=git-upload-pack", "/api/v1/repos/forge/" + slug, "/api/v1/repos/search", "/forge/" + slug,
		"/forge/repository.git/../" + slug + ".git/info/refs?service=git-upload-pack",
	} {
		u.inside(name, "curl -sL --path-as-is -w ' %{http_code}' 'http://127.0.0.1:7437"+path+"'").exits(0, "reaches only its repository", " 403")
	}
}

func TestASessionPushesOnlyItsOwnBranches(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	one, other := u.idle(), u.idle()
	u.inside(other, "git commit -qm Theirs --allow-empty; git push -q; git push -q origin HEAD:refs/heads/theirs").exits(0)
	u.inside(one, "git commit -qm Mine --allow-empty; git push -q; git push -q origin HEAD:refs/heads/mine; git commit -q --amend -m Again --allow-empty; git push -qf origin HEAD:mine").exits(0)
	before := u.inside(one, "git ls-remote origin 'refs/heads/*' 'refs/tags/*'").exits(0, "refs/heads/mine").out()
	for refspec, reason := range map[string]string{
		"HEAD:main": "the user's", "HEAD:theirs": "another session's", "HEAD:agent/" + other: "another session's",
		"HEAD:refs/tags/v1": "no tags", "HEAD:refs/for/main/topic": "no tags", "HEAD:refs/forge/" + other + "/x": "no tags",
		":mine": "deletes nothing", "HEAD:refs/heads/new HEAD:main": "another ref of this push",
	} {
		u.inside(one, "git push -f origin "+refspec).exits(1, reason)
	}
	equal(t, "the refs", u.inside(one, "git ls-remote origin 'refs/heads/*' 'refs/tags/*'").exits(0).out(), before)
	u.inside(one, "gh pr create --title T --body B --head theirs").exits(1, "not a branch that this session has pushed")
	u.inside(one, "gh pr create --title T --body B --head mine --base theirs").exits(1, "not one of the user's branches")
	u.inside(one, "gh pr create --title T --body B --head mine --base main").exits(0, "/pulls/1")
	u.inside(other, "gh pr edit 1 --title Stolen").exits(1, "only open items that it created")
}

func TestTheModelDoorPassesOnlyInferenceToRealOllama(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t).with("OLLAMA_HOST=" + realollama.Start(t).URL())
	u.forge("--model", realollama.PlainModel, "-p", "Hello").exits(125, "does not support tools")
	name := u.idle("--model", realollama.ToolModel)
	post := func(url, body string) result {
		return u.inside(name, fmt.Sprintf(`curl -s -w ' %%{http_code}' "%s" -d '%s'`, url, body)).exits(0)
	}
	chat := `{"model":"` + realollama.ToolModel + `","max_tokens":4,"options":{"num_predict":4},"messages":[{"role":"user","content":"hi"}]}`
	post("$OLLAMA_HOST/api/chat", chat).exits(0, `"eval_count"`, " 200")
	post("$OPENAI_BASE_URL/chat/completions", chat).exits(0, `"completion_tokens"`, " 200")
	post("$ANTHROPIC_BASE_URL/v1/messages", chat).exits(0, `"output_tokens"`, " 200")
	post("$OLLAMA_HOST/api/chat", strings.Replace(chat, realollama.ToolModel, realollama.PlainModel, 1)).exits(0, "not this session's model", " 400")
	// A body that names no model makes these fail in Ollama too, but with its own words and without going online.
	for _, route := range []string{"pull", "push", "create", "copy", "delete"} {
		post("$OLLAMA_HOST/api/"+route, "{}").exits(0, "inference routes", " 403")
	}
	u.agent(`test -z "${OLLAMA_HOST-}"; curl -s http://127.0.0.1:7437/api/chat -d '`+chat+`'`).exits(0, "has no model")
}

// The agent's own account is used from inside the forge's container, as if the gateway had failed.
func TestTheForgeItselfRefusesAnAgentTheUsersBranchesAndTags(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	name := u.idle()
	u.inside(name, "git commit -qm Empty --allow-empty; gh pr create --title T --body B").exits(0)
	slug := strings.Split(u.items()[0].URL, "/")[4]
	forge := u.forgeContainer(name)
	push := func(ref string) result {
		return u.typing(u.stored("SELECT agent_token FROM repositories WHERE slug = '"+slug+"'")).run("docker", "exec", "-i", forge, "sh", "-c",
			`git -C "/var/lib/gitea/git/repositories/forge/$0.git" push "http://agent:$(cat)@127.0.0.1:3000/forge/$0.git" "refs/pull/1/head:$1"`, slug, ref)
	}
	push("refs/heads/main").exits(1, "protected branch")
	push("refs/tags/v1").exits(1, "protected")
	push("refs/pull/2/head").exits(1, "declined")
	push("refs/heads/free").exits(0)
}

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// installScript stands for a package manager. Each run leaves its own mark, and a cache in the home folder.
// The tag makes deps a folder of dependencies, in which an agent's changes are not saved.
const installScript = `set -e
echo "installing $(cat requirements.txt)"
mkdir -p deps ~/.cache/tool
touch deps/CACHEDIR.TAG
cp requirements.txt deps/installed
date +%s%N > deps/run
cat requirements.txt >> ~/.cache/tool/seen
ln -f deps/installed deps/linked
ls > deps/saw
echo "forge: going on without docs"
`

// withSetUp returns a user whose repository has a set-up that needs no toolchain.
func (i *install) withSetUp(t *testing.T, script string) *user {
	u := i.inRepository(t).with("FORGE_TOOLCHAIN=none", "FORGE_SETUP=bash install.sh")
	writeFiles(t, u.dir, map[string]string{"install.sh": script, "requirements.txt": "one\n"})
	u.sh("git add . && git commit -qm 'Add a set-up'")
	return u
}

func (u *user) resultsFolder() string {
	return filepath.Join(u.install.home, "forge", "cache", "setups")
}

// results lists the files of the install's cache, drafts included.
func (u *user) results() []os.DirEntry {
	files, _ := os.ReadDir(u.resultsFolder())
	return files
}

func TestEverySandboxStartsFromOneSetUpThatNoneCanChange(t *testing.T) {
	t.Parallel()
	u := newInstall(t).withSetUp(t, installScript)
	const look = `echo "$(cat deps/installed) $(cat deps/run) $(stat -c %h deps/linked)" $(cat ~/.cache/tool/seen)`
	const spoil = `; echo spoilt | tee deps/installed deps/run ~/.cache/tool/seen >/dev/null`
	u.sh("echo private > notes.txt")
	first := u.agent(look+spoil+`; test -z "$(git status --porcelain deps)"; ! grep notes deps/saw`).exits(0, "installing the dependencies (once)", "went on without docs").out()
	contains(t, first, "one ", " 2 one")
	u.sh("rm notes.txt; echo more >> README.md; git commit -qam 'Change no manifest'")
	warm := func(what string, ran result) {
		t.Helper()
		contains(t, ran.stdout, first)
		if strings.Contains(ran.stderr, "the dependencies") && strings.Contains(ran.stderr, "install.sh") {
			t.Errorf("%s ran the set-up again:\n%s", what, ran.stderr)
		}
	}
	warm("a session in the spare", u.agent(look+spoil).exits(0))
	warm("a named session", u.agent(look+spoil+"; "+proposeChange, "--name", "maker").exits(0))
	warm("a resume", u.forge("resume", "maker", "--", "bash", "-c", look).exits(0))
	warm("a check", u.forge("check", "1", "--check", look).exits(0))
	u.forge("auto", "--agent", "shell", "--notify", "none", "-p", "cp deps/run run.txt", "--check", "cmp run.txt deps/run").exits(0)
	equal(t, "the results", len(u.results()), 1)
	u.agent("test ! -e deps", "--setup", "none").exits(0)

	// The spare holds this repository's dependencies, so no other may have it.
	u.agent("true").exits(0)
	u.install.withSetUp(t, "true").agent(`test ! -e deps && test -z "$(find ~ -name seen)"`).exits(0)

	u.sh("echo two > requirements.txt")
	u.agent(look).exits(0, "updating the dependencies", "two ", "one two")
	warm("a session without the uncommitted manifest", u.agent(look, "--clean").exits(0))
	u.sh("echo three > requirements.txt; git commit -qam 'Change a manifest'")
	u.agent(look).exits(0, "updating the dependencies", "three ", "one three")

	u.forge("doctor", "--json").exits(0, "of 20GiB (results: 4)")
	u.forge("prune", "--days", "0").exits(0, "set-up")
	u.forge("setup").exits(0, "are ready")
	u.agent("true").exits(0)
	u.forge("setup", "--rebuild").exits(0, "installing the dependencies")
	equal(t, "the results after a rebuild", len(u.results()), 2)
	equal(t, "the cache of a result from nothing", u.agent("cat ~/.cache/tool/seen").exits(0).out(), "three")
}

func TestASetUpReachesOnlyPackagesAndGrants(t *testing.T) {
	t.Parallel()
	var granted, other atomic.Int64
	serve := func(count *atomic.Int64) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			count.Add(1)
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprint(w, `{"name": "left-pad"}`)
		}))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	mirror, stranger := serve(&granted), serve(&other)
	u := common.withSetUp(t, fmt.Sprintf(`ask() { curl -s -o /dev/null -w "$1=%%{http_code} " --noproxy '' "${@:2}"; }
		door=http://127.0.0.1:7437
		{
			ask package -x $door http://%s/left-pad
			ask host -x $door http://%s/
			ask model -d '{"model": "%s", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}' $door/v1/messages
			ask forge "$door/forge/repository.git/info/refs?service=git-upload-pack"
			ask pulls $door/forge/items
		} > reached
		cat requirements.txt >> reached
		! grep -q two requirements.txt || grep -q package=200 reached`, mirror, stranger, toolModel)).with("npm_config_registry=http://" + mirror)
	const mayAsk = `curl -s -o /dev/null -w "agent=%%{http_code}" --noproxy '' -x http://127.0.0.1:7437 http://%s/left-pad`
	reached := u.agent("cat reached; "+fmt.Sprintf(mayAsk, mirror), "--model", toolModel).exits(0, "package=200 host=403", "agent=403", "was refused").stdout
	lacks(t, reached, "model=200", "forge=200", "pulls=200")
	u.agent("bash install.sh; cat reached", "--model", toolModel, "--setup", "none").exits(0, "model=200", "forge=200", "pulls=200")
	equal(t, "the requests to the mirror and to the other host", [2]int64{granted.Load(), other.Load()}, [2]int64{1, 0})

	// The agent's manifest runs the agent's code, which the user's yes does not cover.
	u.agent("echo two > requirements.txt; git add .; git commit -qm Two; git push -q; gh pr create --title Two --body Two", "--name", "changes-deps").exits(0)
	u.forge("check", "1", "--check", "true").exits(1, "what the PR has changed", "lacked --allow")
	u.forge("resume", "changes-deps", "--", "cat", "reached").exits(0, "that the agent has changed", "of your own commit", " one")
	equal(t, "the requests to the mirror with no grant", granted.Load(), 1)
	u.atTerminal("check", "1", "--check", "cat reached").shows("Open the package doors").types("y\r").shows("package=200").exits(0)
	u.forge("resume", "changes-deps", "--", "cat", "reached").exits(0, "package=200", " two")

	// Neither another session's PR nor the user's own commit gets what that code has made.
	u.agent("echo two > requirements.txt; git add .; git commit -qm Again; git push -q; gh pr create --title Again --body Again").exits(0)
	u.forge("check", "2", "--check", "true").exits(1, "lacked --allow")
	u.forge("check", "2", "--check", "grep two reached", "--allow", "npm").exits(0)
	// Nor does the yes cover that code on a branch of `forge checkout`, even below a commit of the user's.
	before := granted.Load()
	u.forge("checkout", "2", "-b", "theirs").exits(0)
	u.sh("git switch -q theirs; git commit -q --allow-empty -m Mine")
	u.agent("test ! -e reached").exits(0, "lacked --allow")
	equal(t, "the requests to the mirror from an agent's branch", granted.Load(), before)
	u.atTerminal("--agent", "shell", "--", "cat", "reached").shows("Open the package doors").types("y\r").shows("package=200").exits(0)
	u.agent("cat reached").exits(0, "package=200")
	u.sh("git switch -q -; git merge -q theirs")
	u.agent("cat reached", "--allow", stranger).exits(0, "updating the dependencies", "host=200")
}

func TestACheckTestsWhatIsBuiltFromThePRsOwnSource(t *testing.T) {
	t.Parallel()
	u := common.withSetUp(t, "mkdir -p dist && grep -v broken main.ts > dist/main.js").commits(map[string]string{"main.ts": "old\n"})
	const propose = " && git add . && git commit -qm Change && git push -q && gh pr create --fill"
	u.agent("echo new > main.ts" + propose).exits(0)
	u.forge("check", "1", "--check", "grep new dist/main.js").exits(0, "running the set-up again")
	u.agent("grep old dist/main.js && echo broken > main.ts" + propose).exits(0)
	u.forge("check", "2", "--check", "true").exits(1, "could not install what the PR has changed")
	u.agent("touch notes.md" + propose).exits(0)
	lacks(t, u.forge("check", "3", "--check", "grep old dist/main.js").exits(0).stderr, "set-up")
	// The user's own source has moved on since the result was made, and one build of it serves all its PRs.
	u.commits(map[string]string{"main.ts": "mine\n"}).agent("touch one.md" + propose).exits(0)
	u.agent("touch two.md" + propose).exits(0)
	u.forge("check", "4", "--check", "grep mine dist/main.js").exits(0, "running the set-up again")
	lacks(t, u.forge("check", "5", "--check", "grep mine dist/main.js").exits(0).stderr, "set-up")
}

func TestACheckRunsNPMsPrepareScriptAgainWithNoGrant(t *testing.T) {
	t.Parallel()
	const dependencies = `"dependencies": {"is-number": "7.0.0"}`
	u := common.inRepository(t).with("FORGE_SETUP=auto").commits(map[string]string{
		"package.json":      `{"scripts": {"prepare": "mkdir dist && cp main.ts dist/main.js"}, ` + dependencies + "}",
		"package-lock.json": `{"lockfileVersion": 3, "packages": {"": {` + dependencies + `}, "node_modules/is-number": {"version": "7.0.0"}}}`,
		"main.ts":           "process.exit(1)",
	})
	u.agent(`echo 'require("is-number")' > main.ts; git commit -qam Mend; git push -q; gh pr create --fill`).exits(0)
	u.forge("check", "1", "--check", "node dist/main.js").exits(0)
}

func TestForgeAsksOnceForEachCommandThatItProposes(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	writeFiles(t, u.dir, map[string]string{"package.json": `{"dependencies": {"is-number": "7.0.0"}}`})
	u.sh("git add . && git commit -qm 'Add a dependency'")
	const look = "test -d node_modules/is-number && echo has it || echo lacks it"
	args := []string{"--agent", "shell", "--", "bash", "-c", look}
	u.typing("y\n").agent(look).exits(0, "the dependencies are not installed", "--setup auto", "lacks it")
	u.atTerminal(args...).shows("npm install").shows("Install them?").types("y\r").shows("has it").exits(0)
	u.agent(look+"; git status --porcelain | wc -l").exits(0, "has it\n0")

	// The user's lockfile is out of step, and a PR that mends it can still be checked.
	writeFiles(t, u.dir, map[string]string{"package-lock.json": `{"lockfileVersion": 3, "packages": {"": {}}}`})
	u.sh("git add . && git commit -qm 'Add a lockfile'")
	u.agent(look).exits(0, "npm ci", "lacks it")
	u.agent(look, "--setup", "auto").exits(125, "in sync", "--setup none")
	u.atTerminal(args...).shows("Install them?").types("\r").shows("lacks it").exits(0)
	lacks(t, u.agent("npm install; git commit -qam Mend; git push -q; gh pr create --fill", "--allow", "npm").exits(0).stderr, "not installed")
	u.forge("check", "1", "--check", look, "--setup", "auto", "--allow", "npm").exits(0, "has it")
}

func TestASetUpThatGoesWrongLeavesNothing(t *testing.T) {
	t.Parallel()
	u := newInstall(t).withSetUp(t, installScript)
	for _, c := range []struct{ command, setting, cause string }{
		{"seq 100; echo out of step; exit 3", noSpare, "100\n    out of step"},
		{"curl -sf -x http://127.0.0.1:7437 https://files.example/x", noSpare, "lacked --allow"},
		{"sleep 600", "FORGE_SETUP_TIMEOUT=1s", "after 1s (FORGE_SETUP_TIMEOUT)"},
		{"yes", noSpare, "printing more than 64MiB"},
		{"head -c 30M /dev/zero > big; sleep 600", "FORGE_MAX_WORKSPACE=20m", "FORGE_MAX_WORKSPACE"},
		{"head -c 2M /dev/urandom > big", "FORGE_SETUP_CACHE=1m", "(FORGE_SETUP_CACHE)"},
	} {
		u.with(c.setting).agent("echo started", "--setup", c.command).exits(125, c.cause, "--setup none")
	}
	u.atTerminal("--setup", "echo out of step; false", "--agent", "shell", "--", "echo", "started").
		shows("out of step").shows("Go on without").types("y\r").shows("started").exits(0)
	equal(t, "the results", len(u.results()), 0)

	label := u.with("FORGE_SETUP=none").installLabel()
	slow := u.with(noSpare, "FORGE_SETUP=truncate -s 10G big")
	killed := make(chan result)
	go func() { killed <- slow.agent("true") }()
	eventually(t, "a result is being written", func() bool { return len(u.results()) > 0 })
	must(t, syscall.Kill(u.supervisorPID(), syscall.SIGKILL))
	(<-killed).exits(125)

	var both sync.WaitGroup
	runs := make([]result, 2)
	for i := range runs {
		both.Go(func() {
			runs[i] = u.with(noSpare).agent("cat deps/run", "--setup", "sleep 2; bash install.sh")
		})
	}
	both.Wait()
	equal(t, "the run that two sessions at once start from", runs[0].exits(0).out(), runs[1].exits(0).out())
	equal(t, "the results", len(u.results()), 1)
	eventually(t, "no box is left", func() bool {
		containers, volumes := u.onEngine(label)
		return len(containers)+len(volumes) == 0
	})
}

func TestAfterARebaseTheUsersNewerManifestsNeedNoGrant(t *testing.T) {
	t.Parallel()
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"name": "left-pad"}`) }))
	t.Cleanup(mirror.Close)
	u := common.withSetUp(t, "curl -fsS --noproxy '' -x http://127.0.0.1:7437 "+mirror.URL+"/left-pad && cp requirements.txt installed").
		with("npm_config_registry=" + mirror.URL)
	u.agent("echo work > work; git add work; git commit -qm Work", "--name", "rebasing").exits(0)
	u.sh("echo newer > requirements.txt; git commit -qam 'Change a manifest'")
	u.resumeWith("rebasing", "git rebase -q origin/main").exits(0)
	equal(t, "what is installed", u.resumeWith("rebasing", "cat installed; echo own > requirements.txt").exits(0).out(), "newer")
	lacks(t, u.resumeWith("rebasing", "cat installed").exits(0, "lacked --allow").stdout, "own")
}

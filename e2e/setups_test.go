package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// setUp is an install on some engine, server or forge, and what differs there. With install alone, nothing does.
// Each has a test named TestSetUp… in a file of its own, which `make test-scale` runs. The ways to install are left to `make test-real`.
type setUp struct {
	install *install
	// interfaces are those besides loopback that are up in a sandbox.
	interfaces []string
	// secrets lists the credentials that the supervisor holds. The default reads those of the bundled forge.
	secrets func(*user) []string
	// said is what the first start must tell the user.
	said []string
	// running holds a set-up's own tests of the suite's session, which must leave it running.
	running func(p promoter)
}

// setUpSuite runs the session, containment and promote tests. They share one session, because a slow machine runs them on every set-up.
func setUpSuite(t *testing.T, s setUp) {
	const planted = "planted-in-the-users-shell"
	p := s.install.promoter(t)
	p = p.as(p.with("ANTHROPIC_API_KEY="+planted, "AWS_SECRET_ACCESS_KEY="+planted))
	p.running = "suite"
	p.sh("echo edited >> README.md; echo new > new.txt; echo KEY=" + planted + " > .env")
	if s.secrets == nil {
		s.secrets = (*user).forgeSecrets
	}
	step := func(name string, test func(promoter)) bool {
		return t.Run(name, func(t *testing.T) { test(p.during(t)) })
	}

	if !step("a session starts with the uncommitted work", func(p promoter) { suiteStart(p, s.said) }) {
		return
	}
	step("the agent reaches its model", suiteModel)
	step("it has no privilege and no mount", suitePrivileges)
	step("it has no network", func(p promoter) { suiteNetwork(p, s.interfaces) })
	step("it pushes only its own branches", suiteRefs)
	step("it holds no secret", func(p promoter) { suiteSecrets(p, append(s.secrets(p.user), planted), "no-key-needed") })
	step("a preview reaches its port", suitePreview)
	step("only what was reviewed is promoted", suitePromote)
	if s.running != nil {
		step("what is particular to the set-up", s.running)
	}
	step("work survives a detach, a stop and an exit", suiteSavedWork)
}

// promoter returns a user of this install whose repository is on the GitHub stand-in.
func (i *install) promoter(t testing.TB) promoter {
	t.Helper()
	p := newPromoter(t)
	p.install, p.env = i, slices.Concat(i.env, p.env[len(common.env):])
	return p
}

// during returns the same user, reporting to a subtest.
func (u *user) during(t testing.TB) *user {
	changed := *u
	changed.TB = t
	return &changed
}

func (p promoter) during(t testing.TB) promoter { return p.as(p.user.during(t)) }

func suiteStart(p promoter, said []string) {
	p.staysUntouched(func() {
		p.forge("--agent", "shell", "--name", p.running, "--model", toolModel, "-d").exits(0, append(said, ".env")...)
	})
	equal(p, "the state", p.session(p.running).State, "running")
	equal(p, "the checkout", p.agentRuns("git status --short | xargs; git stash -qu"), "M README.md ?? new.txt")
}

func suiteModel(p promoter) {
	p.inside(p.running, `curl -s -w ' %{http_code}\n' "$OPENAI_BASE_URL/chat/completions" -d `+chatBody+`
		curl -s -w ' %{http_code}\n' "$OLLAMA_HOST/api/pull" -d '{}'`).exits(0, "Done.", " 200", "inference routes", " 403")
}

func suitePrivileges(p promoter) {
	p.inside(p.running, fmt.Sprintf(`id -u; id -G; grep CapEff /proc/self/status; touch ~/mine /tmp/mine
		test ! -e %q; test ! -e %q; test ! -e /var/run/docker.sock; test ! -e /var/run/secrets/kubernetes.io
		touch /usr/local/bin/mine`, p.dir, p.install.home)).exits(1, "1000\n1000\nCapEff:\t0000000000000000", "/usr/local/bin/mine")
}

func suiteNetwork(p promoter, interfaces []string) {
	suiteNoRoute(p, interfaces)
	p.inside(p.running, "curl -sSf https://unlisted.example/").exits(22, "403")
}

func suiteNoRoute(p promoter, interfaces []string) {
	_, port := listenOnLoopback(p)
	dial := fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d", port)
	p.sh(dial)
	up := p.inside(p.running, `for name in $(sed -n 's/:.*//p' /proc/net/dev); do grep -qsx down "/sys/class/net/$name/operstate" || echo "$name"; done; `+dial).exits(1, "refused")
	equal(p, "the interfaces that are up", fmt.Sprint(slices.DeleteFunc(strings.Fields(up.stdout), func(name string) bool { return name == "lo" })), fmt.Sprint(interfaces))
}

func suiteRefs(p promoter) {
	pushed := p.inside(p.running, `git commit -qm Mine --allow-empty; git push -q origin HEAD:refs/heads/mine
		for refspec in HEAD:main HEAD:refs/tags/v1 :mine; do git push -f origin "$refspec" && exit 1; done
		git ls-remote origin 'refs/heads/*' 'refs/tags/*'`).exits(0, "the user's", "no tags", "deletes nothing", "refs/heads/mine", p.sh("git rev-parse HEAD")+"\trefs/heads/main")
	lacks(p, pushed.stdout, "refs/tags")
}

// suiteSecrets also looks for a variable that is there, to show that the search works.
func suiteSecrets(p promoter, secrets []string, present string) {
	const search = `cat > /dev/shm/wanted; grep -rlaFf /dev/shm/wanted /proc/[0-9]*/environ /proc/[0-9]*/cmdline /home /tmp /etc /run 2>/dev/null || true`
	equal(p, "files with a secret", p.typing(strings.Join(secrets, "\n")).inside(p.running, search).exits(0).out(), "")
	contains(p, p.typing(present).inside(p.running, search).exits(0).out(), "environ")
}

func suitePromote(p promoter) {
	p.agentRuns("pr feature")
	p.forge("review", "1").exits(0, "PR #1: feature", "+feature")
	p.forge("review", "1", "--approve").exits(0, "approved")
	head := p.agentRuns("extend feature; git rev-parse HEAD")
	p.refuses([]string{"promote", "1", "--yes"}, "Extend feature")
	p.approves("1")
	p.staysUntouched(func() { equal(p, "the PR on GitHub", p.promotes("1").URL, hubURL+"/pull/1") })
	equal(p, "its commit", p.hubGit("rev-parse", p.onHub("feature").Head), head)
	equal(p, "the commit checked out", p.sh("git rev-parse "+p.forge("checkout", "1").exits(0).out()), head)
}

func suiteSavedWork(p promoter) {
	p.atTerminal("attach").shows("$").types("stty size; echo loose > loose.txt; echo do''ne\n").shows("40 120").shows("done").
		types("\x1d").shows("forge attach " + p.running).exits(0)
	p.forge("stop").exits(0, "was stopped", "uncommitted files")
	equal(p, "the state", p.session(p.running).State, "stopped")
	p.typing("piped\n").forge("resume", p.running, "--", "bash", "-c", "git stash list; cat >> loose.txt; exit 7").exits(7, "stash@{0}")
	equal(p, "the work", p.checkedOut(p.running, "loose.txt"), "loose\npiped")
}

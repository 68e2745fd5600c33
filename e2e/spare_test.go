package e2e

import (
	"strings"
	"testing"

	"forge/e2e/internal/scripted"
)

func TestASpareSandboxServesOneSessionThatItFits(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t)
	idOf := func(container string) string { return u.docker("inspect", "--format", "{{.Id}}", container) }
	ranIn := func(script string, flags ...string) string {
		t.Helper()
		u.agent(script, flags...).exits(0)
		all := u.sessions()
		return all[len(all)-1].Container
	}
	noneLeft := func() bool {
		containers, volumes := u.onEngine(u.installLabel())
		return len(containers)+len(volumes) == 0
	}
	u.installLabel()
	u.agent("touch ~/mark /tmp/mark").exits(0)

	first := u.spare()
	firstID := idOf(first)
	equal(t, "what status shows", u.forge("status", "--json").exits(0).out(), "[]")
	equal(t, "what a spare has of the last session", u.docker("exec", first, "sh", "-c", "find ~ /tmp -name mark"), "")
	// Being the last in the list also shows that the session's age is not its sandbox's.
	equal(t, "the next session's container", ranIn("test -f README.md && test ! -e ~/mark && test ! -e /tmp/mark"), firstID)

	second := idOf(u.spare())
	equal(t, "a named session's container", ranIn("git branch --show-current | grep -x agent/named && touch work ~/mark", "--name", "named"), second)
	third := idOf(u.spare())
	u.forge("resume", "named", "--", "sh", "-c", "test -f work && test ! -e ~/mark").exits(0)
	equal(t, "a resumed session's container", u.session("named").Container, third)

	if other := idOf(u.spare()); other == firstID || ranIn("true", "--memory", "1g") == other {
		t.Error("a sandbox was used twice, or with other limits than its own")
	}
	dead := u.spare()
	equal(t, "the new spare's memory", u.docker("inspect", "--format", "{{.HostConfig.Memory}}", dead), "1073741824")
	u.docker("kill", dead)
	u.agent("echo alive", "--memory", "1g").exits(0, "alive")

	// Nothing shows that a spare has its name, so the user may choose it.
	_, name, _ := strings.Cut(u.spare(), "-s-")
	u.agent("git branch --show-current", "--name", name).exits(0, "agent/"+name)
	// The same holds once a session of another name has taken it.
	_, name, _ = strings.Cut(u.spare(), "-s-")
	u.agent("echo mine > ~/mark; sleep 3600", "-d", "--name", "borrower").exits(0)
	u.agent("git branch --show-current; test ! -e ~/mark", "--name", name, "--memory", "1g").exits(0, "agent/"+name)
	u.killSupervisor()
	u.inside("borrower", "cat ~/mark").exits(0, "mine")
	u.forge("stop", "borrower").exits(0)

	u.agent("true").exits(0)
	u.spare()
	u.sh(`echo gone > gone.txt; git add .; git commit -qm Gone; blob=$(git rev-parse HEAD:gone.txt); rm -f .git/objects/${blob:0:2}/${blob:2}`)
	u.agent("true").exits(125, "git")
	eventually(t, "a start that took the spare and failed leaves nothing", noneLeft)
	u.sh("git hash-object -w gone.txt")

	u.agent("true").exits(0)
	orphan := u.spare()
	u.killSupervisor()
	u.agent("true").exits(0)
	if u.spare() == orphan {
		t.Error("a new supervisor kept a sandbox that it had not started")
	}

	u.with(noSpare).agent("true").exits(0)
	eventually(t, "no sandbox is left", noneLeft)
}

func TestASpareHoldsTheRepositoryAndGivesOnlyWhatACheckoutWouldGet(t *testing.T) {
	t.Parallel()
	install := newInstall(t)
	u, other := install.inRepository(t), install.inRepository(t)
	u.installLabel()
	// next runs a script in the spare, and checks that a file which it held was not written again.
	next := func(script string) {
		t.Helper()
		u.docker("exec", u.atRest().spare(), "sh", "-c", "stat -c %y ~/.forge/held/README.md > ~/written")
		u.agent(`test "$(stat -c %y README.md)" = "$(cat ~/written)"; git fsck --no-dangling; ` + script).exits(0)
	}
	next(`test -z "$(git status --short)"`)
	secret := u.sh("git switch -qc feature; echo password > secret.txt; git add .; git commit -qm Oops; echo draft > draft.txt; git rev-parse HEAD:secret.txt")
	next("test -f draft.txt; git cat-file -e " + secret)
	lacksIt := "test ! -e secret.txt; if git cat-file -e " + secret + "; then exit 1; fi"
	u.sh("git switch -q main; rm draft.txt")
	next("test ! -e draft.txt; " + lacksIt)
	u.sh("git switch -q feature")
	next("test -f secret.txt")
	u.sh("git rm -q secret.txt; git commit -q --amend --allow-empty -m Mended")
	next(lacksIt)
	u.sh("git lfs install --local; git lfs track '*.bin'; echo content > large.bin; git add .; git commit -qm Large")
	u.agent("grep -x content large.bin").exits(0)
	next(`grep -x content large.bin; test -z "$(git status --short)"`)

	u.docker("exec", u.atRest().spare(), "touch", "/tmp/spare")
	other.agent("test ! -e /tmp/spare").exits(0)
	// A user who goes back and forth gets a spare that serves both.
	u.docker("exec", u.atRest().spare(), "sh", "-c", "test ! -e ~/.forge/held && touch /tmp/spare")
	u.agent("test -e /tmp/spare").exits(0)
}

func TestACheckAndAJobTakeTheSpareOfAnyBuiltInAgent(t *testing.T) {
	t.Parallel()
	u, _ := newInstall(t).withSetUp(t, installScript).withScript(scripted.Step{Text: "Done."})
	u.installLabel()
	u.agent(proposeChange).exits(0)
	u.forge("--agent", "claude", "-p", "Hello").exits(0)
	// marked returns the image of the spare, which it leaves a mark in.
	marked := func() string {
		spare := u.staged().spare()
		u.docker("exec", spare, "sh", "-c", "test -e ~/.forge/staged/.cache/tool/seen && touch /tmp/spare")
		return u.docker("inspect", "--format", "{{.Config.Image}}", spare)
	}
	image := marked()
	contains(t, image, "claude")
	u.docker("exec", u.spare(), "bash", "-lc", "command -v claude")
	u.forge("check", "1", "--memory", "1g", "--check", "test ! -e /tmp/spare").exits(0)
	u.forge("check", "1", "--check", "test -e /tmp/spare && test -e deps/run && ! command -v claude && ! bash -lc 'command -v claude'").exits(0)
	equal(t, "the image of the spare that follows a check", marked(), image)
	u.with(noSpare).forge("check", "1", "--check", "test ! -e /tmp/spare").exits(0)

	u.agent("true").exits(0)
	marked()
	u.agent("test -e /tmp/spare && test ! -e ~/.forge/staged", "--setup", "none").exits(0)

	u.agent("true").exits(0)
	marked()
	u.forge("auto", "--agent", "shell", "--notify", "none", "-p", "cp /tmp/spare mark", "--check", "test -e mark && test ! -e /tmp/spare").exits(0)
}

package e2e

import (
	"crypto/rand"
	"strings"
	"testing"
)

func TestStopCancelsAStart(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"by name", "--all"} {
		t.Run(how, func(t *testing.T) {
			target, name := common, "starting-"+rand.Text()[:10]
			if how == "--all" {
				target = newInstall(t)
			}
			u := target.inRepository(t)
			// This git holds the start at the step that copies the repository.
			u.sh(`mkdir ../bin; cat > ../bin/git <<E
#!/bin/sh
case "\$*" in *pack-objects*) touch ../held; exec sleep 600;; esac
exec $(command -v git) "\$@"
E
				chmod +x ../bin/git`)
			slow := u.with("PATH=" + u.sh(`echo "$PWD/../bin:$PATH"`))
			started := make(chan result, 1)
			go func() { started <- slow.agent("sleep 600", "-d", "--name", name) }()
			eventually(t, "the start is held", func() bool { return u.run("test", "-e", "../held").code == 0 })
			u.forge("stop", strings.Replace(how, "by name", name, 1)).exits(0, "the start of "+name+" is cancelled")
			(<-started).exits(125, "cancelled the start")
			equal(t, "the number of sessions", len(u.sessions()), 0)
			u.agent("true", "--name", name).exits(0)
		})
	}
}

func TestAMovedCheckoutCanBeReached(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent("echo precious > work; mv ~/project ~/renamed", "--name", "mover").exits(0, "NOT SAVED")
	u.forge("status").exits(0, "the work of session mover is NOT SAVED")
	u.forge("resume", "mover", "-d", "--", "sleep", "600").exits(0)
	u.inside("mover", "mv renamed project").exits(0, "project is gone, so this starts in")
	u.forge("stop", "mover").exits(0)
	lacks(t, u.forge("status").exits(0).stderr, "mover")
	equal(t, "the work", u.checkedOut("mover", "work"), "precious")
}

func TestAHungGitIsShownAndHangsNoCommand(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	name := u.idle()
	u.inside(name, "echo 1 > early").exits(0)
	u.forge("checkout", name).exits(0)
	u.inside(name, "git config filter.slow.clean 'sleep 3600'; echo '*.nb filter=slow' > .gitattributes; echo 2 > late.nb").exits(0)
	eventually(t, "the miss is shown", func() bool { return strings.Contains(u.session(name).SaveError, "did not finish") })
	u.forge("status").exits(0, "NOT SAVED")
	u.forge("checkout", name).exits(0, "last checkpoint")
	u.forge("stop", name).exits(1, "NOT SAVED", "did not finish")
	u.resumeWith(name, "git config --unset filter.slow.clean").exits(0)
	equal(t, "the work", u.checkedOut(name, "late.nb"), "2")
}

func TestCheckoutWarnsOfOverwritesAndExplainsAStash(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.sh(`printf '.env\nout\n' >> .git/info/exclude; echo REAL=1 > .env; touch out`)
	u.agent("echo stashed > README.md; git stash -q; echo FAKE=1 > .env; mkdir out; touch out/a harmless; git add -f .", "--name", "overwriter").exits(0)
	u.forge("checkout", "overwriter").exits(0, `ignored files: ".env" "out"`+"\n", "`git stash apply forge/overwriter-stash")
	equal(t, "the stash", u.sh("git stash apply -q $(git branch --list 'forge/overwriter-stash*'); cat README.md"), "stashed")
}

func TestCheckoutFollowsAMovedRepository(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent("echo 1 > work", "--name", "left-behind").exits(0)
	u.sh("cd ..; mv project renamed; git init -q other; git -C other commit -q --allow-empty -m Other")
	u.in("../other").forge("checkout", "left-behind").exits(1, "belongs to")
	moved := u.in("../renamed")
	moved.forge("checkout", "left-behind").exits(0)
	equal(t, "the work", moved.sh("git show forge/left-behind:work"), "1")
}

func TestCheckoutWithoutTheStartCommit(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent("echo 1 > work", "--name", "rootless", "--no-history").exits(0)
	u.sh("git commit -q --amend -m New; git reflog expire --expire=now --all; git gc -q --prune=now")
	u.forge("checkout", "rootless").exits(0, "no longer has your commit")
	equal(t, "the work", u.sh("git fsck --no-dangling; git show forge/rootless:work"), "1")
}

func TestCheckoutOfRefusedObjectsNamesAWayOut(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent(`echo 1 > work; mkdir fixture; printf '[submodule "../x"]\n path = x\n url = -u\n' > fixture/.gitmodules`, "--name", "malformed").exits(0)
	u.forge("checkout", "malformed").exits(1, "forge resume malformed --agent shell")
	u.resumeWith("malformed", "rm -r fixture").exits(0)
	u.forge("checkout", "malformed").exits(0)
}

func TestResumeKeepsMemoryAndCPUs(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent("true", "--name", "modest", "--memory", "512m", "--cpus", "1").exits(0)
	limitsAfter := func(flag string) string {
		u.forge("resume", "modest", "-d", flag, "--", "sleep", "600").exits(0)
		defer u.forge("stop", "modest")
		return u.docker("inspect", "--format", "{{.HostConfig.Memory}} {{.HostConfig.NanoCpus}}", u.session("modest").Container)
	}
	equal(t, "the limits", limitsAfter("--cpus=0.5"), "536870912 500000000")
	equal(t, "the limits", limitsAfter("--memory=1g"), "1073741824 500000000")
}

func TestAnAmbiguousBranchGetsAnotherNameInTheForge(t *testing.T) {
	t.Parallel()
	for _, branch := range []string{strings.Repeat("0123456789", 4), "heads/main"} {
		u := common.inRepository(t)
		u.sh("git update-ref refs/heads/" + branch + " HEAD; git symbolic-ref HEAD refs/heads/" + branch)
		u.agent(proposeChange).exits(0, "/pulls/1")
		equal(t, "the base", u.items()[0].Base, "branch-"+branch)
	}
}

func TestTheUsersOwnIgnoreRulesHoldInTheSandboxAndAfterAResume(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.sh("echo local.cfg >> .git/info/exclude")
	const script = "touch local.cfg work.txt; git status --short"
	equal(t, "the changes", u.agent(script, "--name", "ignoring").exits(0).out(), "?? work.txt")
	equal(t, "the changes after a resume", u.forge("resume", "ignoring", "--", "sh", "-c", script).exits(0).out(), "?? work.txt")
}

package e2e

import (
	"strings"
	"testing"

	"forge/e2e/internal/scripted"
)

func TestTheSandboxBehavesAsADevelopersMachine(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.sh(`mkdir -p packages/web hooks; touch packages/web/index.js; echo CLAUDE.local.md > .gitignore; echo mine > CLAUDE.local.md
		printf '#!/bin/sh\necho "${0##*/} ran"; [ ! -e refuse ]' | tee hooks/pre-commit > hooks/pre-push; chmod +x hooks/*
		git add .; git commit -qm Hooks; git config core.hooksPath hooks`)
	web := u.in("packages/web").with("TZ=Asia/Tokyo")
	script := `set -eu; pwd; hostname -f; date +%Z; touch /var/tmp/x; head -c 100M /dev/zero > /dev/shm/x
		perl -MSocket=:all -e 'socket(S, AF_INET6, SOCK_STREAM, 0); bind(S, pack_sockaddr_in6(0, IN6ADDR_LOOPBACK)) && listen(S, 1) or die $!'
		echo 1 > index.js; git commit -qam 'Fixes #1'; git commit -q --amend; git push -q
		touch ../../refuse; git commit -q --allow-empty -m Refused || git push -q origin HEAD:other || echo both refused
		# ` + strings.Repeat("x", 2<<20-1000)
	web.typing(script).forge("--agent", "shell", "--name", "machine", "-p", "-").exits(0,
		"/project/packages/web\nsandbox\nJST\n", "pre-commit ran", "pre-push ran", `says "Fixes #1"`, "both refused",
		"--copy ../../CLAUDE.local.md")

	u.forge("resume", "machine", "-d", "--", "sleep", "3600").exits(0)
	t.Cleanup(func() { u.forge("stop", "machine") })
	u.inside("machine", "pwd; git commit --allow-empty -m Refused").exits(1, "/project/packages/web\n", "pre-commit ran")
	u.atTerminal("shell", "machine", "--", "git", "commit", "--allow-empty", "--no-verify").
		shows("nano").types("Typed\x13").shows("Wrote").types("\x18").shows("] Typed").exits(0)
}

func TestClaudeStartsInTheUsersFolderUnasked(t *testing.T) {
	t.Parallel()
	u, server := common.inRepository(t).withScript(scripted.Step{Bash: "pwd"})
	u.sh("mkdir web; echo 'Answer in Latin.' > web/CLAUDE.md")
	u.forge("--", "--version").exits(0) // A terminal would not wait for the build.
	u.in("web").atTerminal().shows("bypass permissions on").enters("Say where.").shows("Done.").enters("/exit").exits(0)
	contains(t, lastPrompt(server), "Answer in Latin.", "/home/agent/project/web")
}

func TestVariablesAndCopiesReachEveryRunOfASessionAndNoRecord(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-Zq81x"
	u := common.inRepository(t).with("API_KEY=" + secret)
	u.sh(`mkdir web; touch web/a; echo local.db > .gitignore; git add .; git commit -qm Web; echo first > local.db`)
	insist := []string{"--env", "API_KEY", "--allow-secret", "API_KEY"}
	u.in("web").agent(`echo "$MODE $API_KEY $(cat ../local.db)" > /tmp/seen; echo 1 > a; git commit -qam One; git push -q; gh pr create -t One -b One
		touch /tmp/ready; sleep 3600`, append(insist, "--env", "MODE=test", "--copy", "../local.db", "-d",
		"--setup", `echo "set up with $MODE ${API_KEY:-none} $(cat local.db || echo none)" > ~/set-up`, "--name", "giver")...).exits(0)
	u.inside("giver", `until [ -e /tmp/ready ]; do sleep 0.05; done; cat /tmp/seen ~/set-up ~/FORGE.md; echo "beside $API_KEY"`).
		exits(0, "test "+secret+" first", "beside "+secret, "set up with test none none", "has set MODE, API_KEY", "copied in local.db")
	u.forge("stop", "giver").exits(0)

	u.sh("echo second > local.db")
	const report = `echo "${PWD##*/} $MODE ${API_KEY:-none} $(cat $(git rev-parse --show-cdup)local.db)"`
	u.forge(append([]string{"check", "1", "--check", report}, insist...)...).exits(0, "project test [masked API_KEY] second")

	u.forge("review", "1").exits(0)
	u.forge("review", "1", "--request-changes", "-m", "Say what you see").exits(0)
	u.forge("auto", "1", "--agent", "shell", "--check", `test "$MODE" = test -a -e local.db`, "--", "bash", "-c", report+" > seen").
		exits(0, "had the secret API_KEY")
	u.forge("resume", "giver", "--", "bash", "-c", "cat seen; git log --all --name-only | grep local.db; "+report).
		exits(0, "web test none second\nweb test none second\n")

	shown := u.forge("review", "1").exits(0, "secrets   API_KEY").stdout
	lacks(t, shown+u.forge("status", "--all", "--json").stdout+u.forge("logs", "giver").stdout, secret)
	equal(t, "the files with the secret", u.sh(`grep -rl `+secret+` "$FORGE_HOME" || [ $? = 1 ]`), "")
}

func TestAnIssueGoesOnInTheEnvironmentOfItsSession(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent("gh issue create -t Work -b Work").exits(0)
	u.forge("auto", "1", "--agent", "shell", "--env", "MODE=test", "--", "bash", "-c", "touch begun; false").exits(1)
	u.forge("auto", "1", "--agent", "shell", "--", "bash", "-c", `test -e begun -a "$MODE" = test`).exits(0)
}

package e2e

import (
	"strings"
	"testing"
)

const askModel = `ask() { curl -s $ANTHROPIC_BASE_URL/v1/messages -d '{"model":"'$FORGE_MODEL'","max_tokens":9,"messages":[{"role":"user","content":"` +
	`Enough words to make a prompt of about twenty tokens, as the script counts them."}]}'; }; `

func TestEachLimitSavesTheWorkAndIsNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ setting, script, named string }{
		{"FORGE_TIMEOUT=5s", ":", "time limit of 5s"},
		{"FORGE_MAX_REQUESTS=3", "(ask; ask) & (ask; ask) & wait", "limit of 3 model requests"},
		{"FORGE_MAX_TOKENS=50", "for i in 1 2 3 4 5 6; do ask; done", "limit of 50 tokens"},
		{"FORGE_MAX_PUSH=100k", "head -c 300k /dev/urandom > big; git add big; git commit -qm Big; until git ls-remote origin | grep refs/forge/; do sleep 1; done; git push || true", "limit of 100KiB pushed"},
		{"FORGE_MAX_POSTS=2", "gh issue create -t T -b B; gh issue comment 1 -b One; gh issue comment 1 -b Two || true", "limit of 2 PRs, issues and comments"},
		{"FORGE_MAX_WORKSPACE=5m", "mkdir ~/hidden; head -c 9M /dev/urandom > ~/hidden/big; chmod 0 ~/hidden", "workspace limit of 5MiB"},
	} {
		t.Run(c.setting, func(t *testing.T) {
			t.Parallel()
			u := common.inRepository(t).with(c.setting)
			u.agent(askModel+"echo kept > work.txt; "+c.script+"; sleep 600", "--model", toolModel).exits(124, c.named)
			name := u.sessions()[0].Name
			u.forge("checkout", name).exits(0)
			equal(t, "the work", u.sh("git show forge/"+name+":work.txt"), "kept")
			contains(t, u.record(name, "limit")[0].Reason, c.named)
		})
	}
}

func TestWorkWithinEveryLimitEndsByItself(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t).with("FORGE_MAX_PUSH=100k", "FORGE_MAX_POSTS=1", "FORGE_MAX_WORKSPACE=5m")
	limits := []string{"--model", toolModel, "--name", "thrifty", "--max-requests", "2", "--max-tokens", "1k", "--timeout", "10m"}
	u.agent(askModel+"ask; ask; git commit -qm Empty --allow-empty; gh pr create -t T -b B; sleep 5", limits...).exits(0)
	u.forge("resume", "thrifty", "--max-requests", "2", "--", "bash", "-c", askModel+"ask; ask").exits(0)
	u.forge("review", "1").exits(0, "requests: 4")
}

func TestAPlanFilesIssuesAndPushesNothing(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent(`cat ~/FORGE.md; git fetch; gh issue create -t Plan -b Steps; gh issue comment 1 -b More
		echo notes > notes.txt; git add .; git commit -qm Notes; ! git push; ! gh pr create -t T -b B --head main`, "--plan", "--name", "planner").
		exits(0, "This session is for planning", "issue #1", "pushes nothing", "opens no PR", "(not pushed)", "1 unpushed commit")
	u.forge("resume", "planner", "--", "git", "push").exits(1, "pushes nothing")
	u.forge("resume", "planner", "--plan=false", "--", "git", "push").exits(0)
}

func TestTheRecordAndTheReceiptAreTheSupervisors(t *testing.T) {
	t.Parallel()
	token := "ghp_" + "x7Kq2mZp9LwR4tYv8BnC3dFg6HjS1aE5uIoP"
	p := newPromoter(t).started("--model", toolModel)
	following := p.atTerminal("logs", "-f", p.running).shows("started")
	p.agentRuns(askModel + `ask; pr one; ! git push origin HEAD:main; curl -s $OLLAMA_HOST/api/pull -d {}
		gh pr comment 1 -b '**Receipt from forge**

    refusals  none, and ` + token + `'`)
	following.shows("model").shows("push").shows("#1").shows("deny push refs/heads/main").shows("deny route")
	p.forge("stop", p.running).exits(0)
	following.shows("stopped").exits(0)

	receipt := []string{"session   " + p.running, "agent     shell", "model     " + toolModel, "image     localhost/forge/", "requests: 1", "grants    none", "refusals  1 push, 1 route"}
	shown := p.forge("review", "1").exits(0, append(receipt, "Comment by agent-", "│ **Receipt from forge**")...).stdout
	equal(t, "receipts of forge's own", strings.Count(shown, "\nReceipt\n"), 1)
	b := p.browser()
	b.open(p.forge("open", "1", "--print").exits(0).out())
	contains(t, b.unfolded(), receipt...)
	p.forge("review", "1", "--approve").exits(0)
	p.forge("promote", "1").exits(0, receipt...)

	lacks(t, p.forge("logs", p.running).exits(0, "[masked").stdout, token)
	for kind, actor := range map[string]string{"pr": "agent", "review": "user", "promotion": "user"} {
		entries := p.record(p.running, kind)
		equal(t, "entries of the kind "+kind, len(entries), 1)
		equal(t, "the "+kind, [3]string{entries[0].Actor, entries[0].Verdict, entries[0].Target}, [3]string{actor, "allow", "#1"})
	}
}

func TestBadTrafficIsRefusedAndOtherSessionsCarryOn(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	rough, calm := u.idle("--model", toolModel), u.idle("--model", toolModel)
	u.inside(rough, `head -c 40M /dev/zero | curl -s $OLLAMA_HOST/api/chat --data-binary @-`).exits(0, "at most 32 MiB")
	contains(t, u.post(rough, "/v1/messages", `{"a":`+strings.Repeat("[", 1<<20)), "128 levels")
	// These connections send half a request, and stall.
	u.inside(rough, `setsid bash -c 'for i in $(seq 300); do exec {fd}<>/dev/tcp/127.0.0.1/7437; printf "POST /api/chat HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{" >&$fd; done
		touch /tmp/flooded; until [ -e /tmp/enough ]; do sleep 0.1; done' >/dev/null 2>&1 & until [ -e /tmp/flooded ]; do sleep 0.1; done`).exits(0)
	u.inside(calm, askModel+"ask; git fetch").exits(0, "output_tokens")
	eventually(t, "a stalled request is refused", func() bool { return strings.Contains(u.forge("logs", rough).stdout, "must arrive within 10s") })
	u.inside(rough, "touch /tmp/enough").exits(0)

	u.inside(rough, `echo 'this is no frame at all' > /proc/$(pgrep -f '^/usr/local/bin/forge-guest bridge')/fd/1; sleep 30`)
	eventually(t, "the garbage is on record", func() bool { return len(u.record(rough, "tunnel")) == 1 })
	for _, name := range []string{rough, calm} {
		u.inside(name, askModel+"ask; git fetch").exits(0, "output_tokens")
	}
}

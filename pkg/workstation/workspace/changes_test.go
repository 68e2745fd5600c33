package workspace_test

import (
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

// The header is in two pieces so that no scanner takes this file for a key.
const key = "-----BEGIN OPENSSH " + "PRIVATE KEY-----\nnot a key\n"

func TestUncommittedChangesArriveUncommitted(t *testing.T) {
	host := newHost(t)
	user := host.Repo("api")
	user.Sh(`echo '*.log' >.git/info/exclude; echo 1 >a.txt; echo 2 >b.txt; git add b.txt; echo 3 >b.txt; rm dir/c.txt
		echo 4 >new.txt; echo 5 >build.log; echo 6 >kept.log; git add -f kept.log; echo S=1 >.env; echo S= >.env.example`)
	sandbox := start(host, user, workspace.Options{})
	sandbox.Expect(`git status --porcelain; git show :b.txt; cat b.txt`, " M a.txt", "MM b.txt", " D dir/c.txt", "A  kept.log", "?? .env.example", "?? new.txt", "2", "3")
	wantNotices(t, sandbox, "secrets stay behind: .env")

	clean := start(host, user, workspace.Options{Clean: true})
	clean.Expect(`git status --porcelain`)
	wantNotices(t, clean, "7 uncommitted changes stay behind")
	if clean.Snapshot.Extras.Loose != "" {
		t.Fatal("a clean start has changes")
	}
}

func TestSecrets(t *testing.T) {
	host := newHost(t)
	user := host.Repo("api")
	user.Sh(`echo old >.env.test; printf %s "$1" >old.pem; echo public >cert.pem; git add .; git commit -qm secrets
		echo hidden >.env.test; echo hidden >dir/.env.local; echo hidden >id_rsa; git add id_rsa; printf 'hidden\n%s' "$1" >deploy
		printf 'hidden\n%s' "$1" >was-key; git add was-key; echo plain >was-key; echo hidden >tls.key
		mkdir .env; touch .env/python id_rsa.pub .env.local.sample .env.template; echo 'PRIVATE KEY' >parse.py`, key)
	sandbox := start(host, user, workspace.Options{})
	wantNotices(t, sandbox, "stay behind: .env.test, deploy, dir/.env.local, id_rsa, tls.key, was-key", "are committed: .env.test, old.pem")
	sandbox.Expect(`git status --porcelain; cat .env.test`, "?? .env.local.sample", "?? .env.template", "?? .env/", "?? id_rsa.pub", "?? parse.py", "old")
	sandbox.Expect(`git cat-file --batch-all-objects --batch | grep -ac hidden || true`, "0")
}

func TestSecretsWithPlainNames(t *testing.T) {
	host := newHost(t)
	user := host.Repo("api")
	user.Sh(`printf %s "$1" >deploy; printf '{"k": "%s"}' "$1" | tee account.json >parse.go; git add .; git commit -qm keys
		printf 'GH_KEY="%s"' "$1" >prod.env; printf '{"privateKey": "%s"}' "$1" >fb.json; touch .env~ .env-prod .env-example .environment`, key)
	sandbox := start(host, user, workspace.Options{})
	wantNotices(t, sandbox, "stay behind: .env-prod, .env~, fb.json, prod.env", "are committed: account.json, deploy")
	sandbox.Expect(`git status --porcelain`, "?? .env-example", "?? .environment")
}

func TestTheUsersOwnIgnoreRulesGoIn(t *testing.T) {
	host := newHost(t)
	t.Setenv("XDG_CONFIG_HOME", host.Path)
	user := host.Repo("api")
	if extras := start(host, user, workspace.Options{}).Snapshot.Extras; extras != nil {
		t.Fatalf("git's own comments gave %+v", extras)
	}
	const status = `touch .env a.log kept.log a.tmp; git -c core.excludesFile=/dev/null status --porcelain`
	user.Sh(`mkdir ../git; printf '*.log' >../git/ignore; printf '.env\n!kept.log\n' >>.git/info/exclude`)
	start(host, user, workspace.Options{}).Expect(status, "?? a.tmp", "?? kept.log")
	user.Sh(`echo '*.tmp' >../other; git config core.excludesFile ../other`)
	start(host, user, workspace.Options{}).Expect(status, "?? a.log", "?? kept.log")
}

func TestOnlySecretsAreNoExtras(t *testing.T) {
	host := newHost(t)
	user := host.Repo("api")
	user.Sh(`for i in $(seq 30); do touch "$(printf '.env.\033[2J\n%s' $i)"; done`)
	sandbox := start(host, user, workspace.Options{})
	wantNotices(t, sandbox, "and 22 more")
	if s := sandbox.Snapshot; s.Extras != nil || strings.ContainsAny(s.Notices[0], "\x1b\n") {
		t.Fatalf("snapshot is %+v", s)
	}
}

func TestExcludedPathsAndInnerRepositoriesStayBehind(t *testing.T) {
	host := newHost(t)
	user := host.Repo("api")
	user.Repo("inner")
	user.Sh(`mkdir state; touch state/db state/staged state2; git add state/staged; ln -s api ../link`)
	t.Setenv("TMPDIR", user.Sub("tmp").Path)
	options := workspace.Options{Exclude: []string{filepath.Join(host.Path, "link/state"), host.Path, "/nowhere"}}
	sandbox := start(host, user, options)
	sandbox.Expect(`git status --porcelain`, "?? state2")
	wantNotices(t, sandbox, "repositories stay behind: inner/")
	user.Sh(`git commit -qm state`)
	wantRefusal(t, user, options, "state/staged is committed", "git rm --cached")
}

func TestLFSContentGoesIn(t *testing.T) {
	host := newHost(t)
	user := host.Repo("api")
	// This filter stands in for git-lfs, which also leaves a trace in the repository whenever it runs.
	host.Sh(`cat >clean <<'END'
cat >.git/last; echo ran >>.git/trace; [ -s .git/last ] || exit 0
oid=$( (sha256sum || shasum -a 256) <.git/last | cut -c-64); folder=.git/store/objects/$(echo $oid | cut -c1-2)/$(echo $oid | cut -c3-4)
mkdir -p $folder; cp .git/last $folder/$oid
printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n' $oid $(wc -c <.git/last)
END`)
	user.Sh(`git config filter.lfs.clean 'sh ../clean'; git config filter.lfs.smudge cat; git config filter.lfs.required true
		git config lfs.storage store; echo '*.bin filter=lfs -text' >.gitattributes; echo old >same.bin; git add .; git commit -qm old
		for name in same edited gone absent damaged; do echo $name >$name.bin; done; seq 100000 >long.bin; touch empty.bin
		touch -t 200001010000 *.bin; git add .; git commit -qm large; touch -t 203001010000 same.bin
		rm $(grep -rl absent .git/store); echo DAMAGED >$(grep -rl damaged .git/store)`)
	sandbox := start(host, user, workspace.Options{NoHistory: true})
	sandbox.Expect(`touch *.bin; git status --porcelain; cat same.bin; seq 100000 | cmp long.bin; grep -l ^version *.bin; ! grep -r old .git/lfs`,
		"same", "absent.bin", "damaged.bin")
	wantNotices(t, sandbox, "gets them): absent.bin")

	user.Sh(`echo more >>edited.bin; echo new >new.bin; chmod +x new.bin; rm gone.bin
		echo staged >staged.bin; git add staged.bin; echo again >>staged.bin; echo hidden >.env.bin`)
	sandbox = start(host, user, workspace.Options{})
	sandbox.Expect(`git status --porcelain; cat edited.bin; test -x new.bin; git checkout -q staged.bin; cat staged.bin; ! grep -r hidden .`,
		" M edited.bin", " D gone.bin", "AM staged.bin", "?? new.bin", "edited", "more", "staged")
	sandbox.Expect(`git reset -q --hard; git checkout -q HEAD~; head -c 7 same.bin`, "version")
	start(host, user, workspace.Options{Clean: true}).Expect(`git status --porcelain; cat edited.bin; ! grep -r more .git/lfs`, "edited")
}

func TestSubmodules(t *testing.T) {
	host := newHost(t)
	host.Repo("deep")
	host.Repo("lib").Sh(`git submodule -q add ../deep 'in ner'; git commit -qm deep`)
	user := host.Repo("api")
	user.Sh(`git submodule -q add ../lib vendor/lib; git submodule -q add ../deep absent; git submodule -q update --init --recursive
		git commit -qm modules; git submodule -q deinit absent; rm -rf ../lib ../deep`)
	sandbox := start(host, user, workspace.Options{})
	sandbox.Expect(`git status --porcelain; cat vendor/lib/a.txt 'vendor/lib/in ner/b.txt'; ls absent; git -C vendor/lib log --format=%s; git -C vendor/lib fsck`, "a", "b", "deep")
	wantNotices(t, sandbox, ": absent")

	user.Sh(`cd vendor/lib; echo moved >a.txt; git commit -qam moved; echo loose >b.txt`)
	sandbox = start(host, user, workspace.Options{})
	sandbox.Expect(`git status --porcelain; cat vendor/lib/?.txt`, "a", "b")
	wantNotices(t, sandbox, ": absent", "stay behind: vendor/lib")

	user.Sh(`git add vendor/lib`)
	start(host, user, workspace.Options{}).Expect(`git status --porcelain; cat vendor/lib/?.txt`, "M  vendor/lib", "moved", "b")
	start(host, user, workspace.Options{Clean: true, NoHistory: true}).Expect(`git status --porcelain; cat vendor/lib/a.txt`, "a")
	user.Sh(`git rm -qf vendor/lib`)
	start(host, user, workspace.Options{}).Expect(`git status --porcelain`, "M  .gitmodules", "D  vendor/lib")
}

func TestAnyChangesArriveExactly(t *testing.T) {
	top := repotest.New(t)
	rapid.Check(t, func(t *rapid.T) {
		host := top.Fresh(t).Sub("host")
		user := host.Repo("api")
		names := append(rapid.SliceOfN(repotest.Name(), 1, 3).Draw(t, "names"), "a.txt", "dir")
		user.Edit(t, names, `git add -A; git commit -q --allow-empty -m more`)
		user.Edit(t, names, `git add -A`, `git --literal-pathspecs rm -rqf --cached --ignore-unmatch -- "$1"`)
		sandbox := start(host, user, workspace.Options{NoHistory: rapid.Bool().Draw(t, "no history")})
		repotest.Same(t, sandbox.Contents(false), user.Contents(false))
		const state = `git ls-files --stage; git status --porcelain --no-renames -uall`
		sandbox.Expect(state, user.Sh(state))
	})
}

package checkpoint_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// steps runs each part of script between semicolon pairs, with a checkpoint after it.
func (s *session) steps(script string) {
	s.T.Helper()
	for step := range strings.SplitSeq(script, ";;") {
		s.Sh(step)
		s.save()
	}
}

const twoCommits = `echo work >work.txt; git add .; git commit -qm one; echo edit >>a.txt; git commit -qam two`

func TestDroppedWorkIsFoundAndCanBeRestored(t *testing.T) {
	t.Parallel()
	for _, c := range testenv.Rows([]struct{ script, what, proof string }{
		{twoCommits + `; echo loose >loose;; git reset -q --hard origin/main; git clean -qfd`, `2 commits up to "two"`, `test -f loose -a -f work.txt`},
		{twoCommits + `; touch x y z;; git reset -q --hard HEAD~`, `the commit "two"`, `grep -q edit a.txt`},
		{twoCommits + `;; git reset -q --hard HEAD~; echo other >>a.txt`, `the commit "two"`, `grep -q edit a.txt`},
		{twoCommits + `; git reset -q --hard origin/main`, `2 commits`, `test -f work.txt`},
		{twoCommits + `; git push -q origin HEAD;; git reset -q --hard origin/main;; git push -qf origin HEAD`, `2 commits`, `test -f work.txt`},
		{twoCommits + `;; rm -rf *`, "most of the checkout's files", `test -f work.txt`},
		{`echo loose >loose;; rm -rf *`, "most of the checkout's files", `test -f loose`},
		{`echo loose >loose;; git clean -qfd`, `uncommitted changes to "loose"`, `test -f loose`},
		{twoCommits + `; echo loose >b.txt; echo 1 >x; echo 2 >y;; git reset -q --hard`, `uncommitted changes to "b.txt"`, `grep -q loose b.txt`},
		{twoCommits + `; seq 60 >b.txt;; git checkout -q .`, `uncommitted changes to "b.txt"`, `grep -q 60 b.txt`},
		{`seq 60 >a.txt; echo new >new;; git checkout -q .`, `uncommitted changes to "a.txt"`, `grep -q 60 a.txt`},
		{`echo edit >>a.txt; for n in 1 2 3; do seq $n 60 >new$n; done;; git clean -qfd`, `"new1" and 2 more`, `test -f new3`},
		{twoCommits + `; git push -q origin HEAD; echo loose >>a.txt;; git reset -q --hard main`, `uncommitted changes to "a.txt"`, `grep -q loose a.txt`},
		{twoCommits + `; git checkout -qB "$(git branch --show-current)" main`, `2 commits`, `test -f work.txt`},
		{twoCommits + `; git switch -qc side main; echo side >>a.txt; git commit -qam side; git switch -q -;; git branch -qD side`, `the commit "side"`, `git show side:a.txt | grep -q side`},
		{`git switch -qc side; ` + twoCommits + `; git switch -q -; git branch -qD side`, `2 commits`, `git show side:work.txt`},
		{`echo put >new; git stash -qu;; git stash drop -q`, `untracked files`, `git stash pop; test -f new`},
		{twoCommits + `;; git reset -q --hard origin/main;; echo unrelated >b.txt; git commit -qam unrelated`, `2 commits`, `test -f work.txt`},
	}) {
		t.Run(c.script, func(t *testing.T) {
			s := begin(t)
			s.steps(c.script)
			if len(s.dropped) != 1 || !strings.Contains(s.dropped[0].What, c.what) {
				t.Fatalf("dropped %+v", s.dropped)
			}
			s.last = model.Saved{Commit: s.dropped[0].Commit}
			s.resume().Sh(c.proof)
		})
	}
}

func TestOrdinaryWorkDropsNothing(t *testing.T) {
	t.Parallel()
	const mainMoves = `git switch -q main; echo upstream >b.txt; git commit -qam upstream; git push -q origin main; git switch -q -; `
	for _, script := range testenv.Rows([]string{
		`echo 1 >new;; echo 2 >new;; git add .; git commit -qm new;; echo 3 >new;; git commit -qa --amend -m again`,
		twoCommits + `; echo scratch >scratch.py; echo debug >>b.txt;; rm scratch.py; git checkout -q b.txt`,
		`echo scratch >scratch.py;; rm scratch.py;; echo real >a.txt`,
		twoCommits + `;; git reset -q --soft main; git commit -qm squashed`,
		twoCommits + `; echo scratch >scratch.py; echo debug >>b.txt;; git clean -qf; git checkout -q .; git reset -q --soft main; git commit -qm squashed`,
		`echo first >>a.txt; echo scratch >scratch.py;; git stash -q; git stash pop -q; echo second >a.txt; rm scratch.py`,
		`echo fix >>a.txt; for n in 1 2 3; do echo $n >try$n.py; done; git add .;; git reset -q; rm try?.py; git commit -qam fix`,
		twoCommits + `; for n in 1 2 3; do printf '\0%s' $n >$n.pyc; done;; rm *.pyc`,
		twoCommits + `;; git reset -q main;; git add .; git commit -qm squashed`,
		twoCommits + `;; GIT_SEQUENCE_EDITOR='sed -i.old 2s/pick/fixup/' git rebase -qi main`,
		twoCommits + `;; ` + mainMoves + `git rebase -q main`,
		twoCommits + `; git push -q origin HEAD;; ` + mainMoves + `git rebase -q main; echo changed >work.txt; git commit -qam three;; git push -qf origin HEAD`,
		twoCommits + `; echo ours >b.txt; git commit -qam ours;; ` + mainMoves + `! git rebase -q main;; echo both >b.txt; git add .; GIT_EDITOR=true git rebase --continue`,
		twoCommits + `; echo ours >b.txt; git commit -qam ours;; ` + mainMoves + `! git merge -q main;; git merge --abort`,
		`echo 1 >a.txt; echo 2 >new;; git stash -qu;; git stash pop -q;; git mv a.txt moved.txt`,
		`printf 'a first long line\na second long line\n' >new;; mv new renamed; echo more >>renamed`,
		`git switch -qc side; ` + twoCommits + `;; git switch -q -; git merge -q --squash side; git commit -qm all;; git branch -qD side`,
		twoCommits + `; mkdir out; seq 20 | xargs -I. touch out/.x; git add .; git commit -q --amend -m two;; git rm -qr out; git commit -q --amend -m two`,
		twoCommits + `;; git rm -qr dir; git commit -qm remove;; git revert --no-edit HEAD~`,
		twoCommits + `; git tag before;; git reset -q --hard main;; git cherry-pick main..before`,
		twoCommits + `; git push -q origin HEAD;; git reset -q --hard main`,
	}) {
		t.Run(script, func(t *testing.T) {
			s := begin(t)
			if s.steps(script); len(s.dropped) > 0 {
				t.Fatalf("dropped %+v", s.dropped)
			}
		})
	}
}

func TestTheUsersOwnChangesAreNeverDroppedWork(t *testing.T) {
	s := beginAfter(parallel(t), `seq 100 >a.txt`)
	if s.steps(`echo work >work.txt; git add work.txt; git commit -qm work;; git reset -q --hard`); len(s.dropped) > 0 {
		t.Fatalf("dropped %+v", s.dropped)
	}
}

func TestAnEmptiedFileIsDroppedOnlyAfterACrash(t *testing.T) {
	top := parallel(t)
	for _, crashed := range []bool{false, true} {
		s := beginIn(top)
		s.steps(`echo 1 >one; echo 2 >two`)
		s.Sh(`: >one`)
		s.saveWith(func(request *guestapi.SaveRequest) { request.Crashed = crashed })
		if (len(s.dropped) == 1) != crashed {
			t.Fatalf("crashed is %t, and dropped %+v", crashed, s.dropped)
		}
	}
}

func TestAnyRewritingDropsNothingUntilItIsReset(t *testing.T) {
	top := parallel(t)
	rapid.Check(t, func(t *rapid.T) {
		s := beginIn(top.Fresh(t))
		s.steps(twoCommits)
		const commit = `git add -A; git commit -q --allow-empty `
		for i, step := range rapid.SliceOfN(rapid.SampledFrom([]string{
			commit + `-m more`, commit + `--amend -m amended`, `git reset -q --soft main; ` + commit + `-m squashed`, `true`,
			commit + `-m more; git rebase -q --force-rebase main`, `git stash -qu; git stash pop -q`, `git branch -m "b$1"`,
		}), 1, 5).Draw(t, "steps") {
			file := rapid.SampledFrom([]string{"a.txt", "work.txt", "dir/new"}).Draw(t, "file")
			s.Sh(`echo "line $1" >>$2; `+step, fmt.Sprint(i), file)
			if s.save(); len(s.dropped) > 0 {
				t.Fatalf("dropped %+v", s.dropped)
			}
		}
		before := s.last.Commit
		if s.steps(`git reset -q --hard main; git clean -qfd`); len(s.dropped) == 0 || s.dropped[0].Commit != before {
			t.Fatalf("dropped %+v, want %s", s.dropped, before)
		}
	})
}

package checkpoint_test

import (
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/workstation/workspace/repotest"
)

func TestAnOperationThatIsHalfDoneComesBackAndCanBeFinished(t *testing.T) {
	t.Parallel()
	// The commits of other exist in no ref by the time of the checkpoint, wherever the operation allows that.
	const diverge = `git switch -qc other; echo theirs >a.txt; git commit -qam theirs; echo more >more.txt; git add .; git commit -qm more
		git switch -q -; echo ours >a.txt; git commit -qam ours; echo next >b.txt; git commit -qam next; `
	const resolve = `export GIT_EDITOR=true; echo both >a.txt; git add a.txt; `
	for _, c := range testenv.Rows([]struct{ operation, begin, finish string }{
		{"merge", `! git merge other; git branch -qD other`, resolve + `git merge --continue`},
		{"merge", `! git merge other`, `git merge --abort`},
		{"merge", `! git merge --squash other`, resolve + `git commit -q`},
		{"rebase", `echo aside >dir/c.txt; ! git rebase --autostash other; git branch -qD other`, resolve + `git rebase --continue`},
		{"rebase", `! git rebase other`, `git rebase --abort`},
		{"rebase", `! git rebase --apply other`, resolve + `git rebase --continue`},
		{"rebase", `GIT_SEQUENCE_EDITOR='sed -i.old 1s/pick/edit/' git rebase -qi main`, `git rebase --continue`},
		{"cherry-pick", `! git cherry-pick main..other; git branch -qD other`, resolve + `git cherry-pick --continue`},
		{"revert", `echo last >a.txt; git commit -qam last; ! git revert HEAD~2`, resolve + `git revert --continue`},
		{"am", `! git format-patch --stdout main..other | git am -3`, resolve + `git am --continue`},
		{"bisect", `git bisect start HEAD main`, `git bisect good; git bisect log; git bisect reset`},
		{"", `echo stashed >a.txt; git stash -q; echo last >a.txt; git commit -qam last; ! git stash pop`, `git checkout --theirs a.txt`},
		{"", `echo new >'[new].txt'; git add -N .`, `git commit -qam new`},
		{"", `git tag light other; git tag -am Release v1 other~; git notes add -m noted; git branch -qD other`, `git describe light; git notes show`},
	}) {
		t.Run(c.begin, func(t *testing.T) {
			s := begin(t)
			s.Sh(diverge + c.begin)
			if saved := s.save(); saved.Operation != c.operation || saved.Warning+saved.Note != "" {
				t.Fatalf("saved %+v", saved)
			}
			fresh := s.resume()
			const state = wholeState + `; git for-each-ref refs/tags refs/notes refs/bisect; git status | grep -v -e detached -e 'Not currently'`
			fresh.Expect(state, s.Sh(state))
			repotest.Same(t, fresh.Contents(false), s.Contents(false))
			finish := `{ ` + c.finish + `; } >/dev/null; git status -sb; git log --format='%s %T'; git stash list; cat a.txt dir/c.txt`
			fresh.Expect(finish, s.Sh(finish))
		})
	}
}

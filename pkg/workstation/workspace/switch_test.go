package workspace_test

import (
	"strings"
	"testing"

	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestWhatIsInTheWayOfASwitchIsWhatGitRefusesOrOverwrites(t *testing.T) {
	for script, want := range map[string]struct{ blocking, ignored string }{
		"":                                 {},
		"echo x > b.txt; echo x > other":   {},
		"echo theirs > a.txt":              {blocking: "a.txt"},
		"echo x > a.txt; git add a.txt":    {blocking: "a.txt"},
		"echo new > new":                   {blocking: "new"},
		"echo x > folder":                  {blocking: "folder"},
		"mkdir new; echo x > new/inner":    {blocking: "new/inner"},
		"echo new > .gitignore; echo >new": {ignored: "new"},
	} {
		user := repotest.Temp(t).Repo("user")
		user.Sh(`git switch -qc theirs; echo theirs > a.txt; echo new > new; mkdir folder; echo f > folder/f; git add .; git commit -qm theirs
			git switch -q main; ` + script)
		repo, err := workspace.Open(t.Context(), user.Path)
		repotest.Check(t, err)
		before := user.Contents(true)
		blocking, err := repo.BlocksSwitch(t.Context(), "theirs")
		repotest.Check(t, err)
		ignored, err := repo.WouldOverwrite(t.Context(), "theirs")
		repotest.Check(t, err)
		repotest.Same(t, user.Contents(true), before)
		if strings.Join(blocking, " ") != want.blocking || strings.Join(ignored, " ") != want.ignored {
			t.Errorf("after %q, %q are in the way, and %q ignored", script, blocking, ignored)
		}
		if len(blocking) > 0 {
			user.Sh("if git switch -q theirs; then exit 1; fi; git stash -q --include-untracked")
		}
		user.Sh("git switch -q theirs")
	}
}

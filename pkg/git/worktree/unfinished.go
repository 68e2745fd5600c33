package worktree

import (
	"os"
	"path/filepath"
)

// Unfinished names the git command that a worktree is in the middle of, or is empty.
func Unfinished(gitDir string) string {
	for _, sign := range []struct{ file, command string }{
		{"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"rebase-merge", "rebase"},
		{"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if _, err := os.Lstat(filepath.Join(gitDir, sign.file)); err == nil {
			return sign.command
		}
	}
	return ""
}

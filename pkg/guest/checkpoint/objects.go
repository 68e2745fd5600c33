package checkpoint

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// objectsFolder, in the git folder, holds what only checkpoints need. Among the agent's objects it could never be deleted.
const objectsFolder = "forge-objects"

// open returns a saver for the repository in gitDir. New objects go to spill instead of the workspace's volume, if that is given.
func (s saver) open(gitDir, spill string, env ...string) saver {
	objects := filepath.Join(gitDir, objectsFolder)
	_ = os.Mkdir(objects, 0o700) // Without it git fails, and says why.
	borrowed := worktree.Alternate(filepath.Join(gitDir, "objects"))
	if spill != "" {
		borrowed, objects = borrowed+":"+worktree.Alternate(objects), spill
	}
	s.gitDir, s.own = gitDir, at(s.Dir, gitDir).With(env...)
	s.repo = s.own.With("GIT_OBJECT_DIRECTORY="+objects, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+borrowed)
	return s
}

// tidy deletes the objects that neither the given checkpoints nor the large files need. The forge has all of them.
func (s saver) tidy(ctx context.Context, checkpoints []string) {
	known, err := existing(ctx, s.own, s.InForge)
	if err != nil {
		return
	}
	listed, err := s.repo.Feed(ctx, revisions(checkpoints, known), "rev-list", "--objects", "--no-object-names", "--ignore-missing", "--stdin")
	if err != nil {
		return
	}
	needed := map[string]bool{}
	for _, id := range slices.Concat(git.Lines(listed), s.tidyMemos()) {
		needed[id] = true
	}
	objects := filepath.Join(s.gitDir, objectsFolder)
	folders, _ := os.ReadDir(objects)
	for _, folder := range folders {
		dir := filepath.Join(objects, folder.Name())
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			path := filepath.Join(dir, file.Name())
			pack, isIndex := strings.CutSuffix(path, ".idx")
			switch {
			case strings.HasPrefix(file.Name(), "tmp_"), len(folder.Name()) == 2 && !needed[folder.Name()+file.Name()]:
				_ = os.Remove(path)
			case isIndex && !s.packHolds(ctx, path, needed):
				for _, suffix := range []string{".idx", ".pack", ".rev"} {
					_ = os.Remove(pack + suffix)
				}
			}
		}
	}
}

func (s saver) packHolds(ctx context.Context, index string, needed map[string]bool) bool {
	content, err := os.ReadFile(index) //nolint:gosec // the guest reads as the agent does
	if err != nil {
		return true
	}
	listed, err := s.repo.Feed(ctx, string(content), "show-index")
	return err != nil || slices.ContainsFunc(strings.Fields(listed), func(word string) bool { return needed[word] })
}

// existing returns those of the commits that repo has.
func existing(ctx context.Context, repo git.Runner, commits []string) ([]string, error) {
	listed, err := repo.Feed(ctx, revisions(commits, nil), "rev-list", "--no-walk", "--ignore-missing", "--stdin")
	return git.Lines(listed), err
}

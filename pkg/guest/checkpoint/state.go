package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/text/problem"
)

// MaxState bounds the bytes of one saved conversation.
const MaxState = 256 << 20

// stateSubject is followed by one `NANOSECONDS "PATH"` line for each file.
// Git keeps no times, and agents pick the conversation to continue by them.
const stateSubject = "forge agent state v1"

// SaveState pushes the agent's conversation as one root commit. It returns "" if none of the paths exists.
// Files that have not been touched give the same commit again.
func SaveState(ctx context.Context, request guestapi.StateRequest, url string) (commit string, err error) {
	files, message, err := listState(request)
	if err != nil || len(files) == 0 {
		return "", err
	}
	err = inScratch(ctx, request.Home, func(repo git.Runner, gitDir string) error {
		index, err := worktree.NewIndex(ctx, repo, filepath.Join(gitDir, "index"), "")
		if err != nil {
			return err
		}
		if _, err := index.Add(ctx, files); err != nil {
			return err
		}
		tree, err := index.Tree(ctx)
		if err != nil {
			return err
		}
		if commit, err = worktree.Commit(ctx, repo, tree, nil, 0, message); err != nil {
			return err
		}
		return push(ctx, repo, url, commit, request.Ref)
	})
	if err != nil {
		return "", problem.Wrap(err, "cannot save the agent's conversation", "Check that the engine has disk space left, then try again.")
	}
	return commit, nil
}

// listState follows no link, so nothing outside the paths is saved.
func listState(request guestapi.StateRequest) (files []string, message string, err error) {
	var times strings.Builder
	var size int64
	seen := map[string]bool{}
	for _, path := range request.Paths {
		path = filepath.Clean(path)
		if path == "." || !filepath.IsLocal(path) {
			return nil, "", problem.New(fmt.Sprintf("the agent's state path %q is not below its home", path),
				"Give a path relative to the home folder, such as .claude/projects.")
		}
		if behindLink(request.Home, path) {
			continue
		}
		// What vanishes or cannot be read during the walk is left out.
		_ = filepath.WalkDir(filepath.Join(request.Home, path), func(file string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || seen[file] {
				return nil //nolint:nilerr // the walk goes on
			}
			if info, err := entry.Info(); err == nil {
				name, _ := filepath.Rel(request.Home, file)
				seen[file], files, size = true, append(files, name), size+info.Size()
				fmt.Fprintf(&times, "%d %q\n", info.ModTime().UnixNano(), name)
			}
			return nil
		})
	}
	if size > MaxState {
		return nil, "", problem.New(fmt.Sprintf("the agent's conversation is %d MiB, and forge saves at most %d MiB", (size+1<<20-1)>>20, MaxState>>20),
			fmt.Sprintf("Delete what it no longer needs from %s in the sandbox. The work itself is saved apart from it.", strings.Join(request.Paths, ", ")))
	}
	return files, stateSubject + "\n\n" + times.String(), nil
}

func restoreState(ctx context.Context, home, commit, url string) error {
	return inScratch(ctx, home, func(repo git.Runner, _ string) error {
		if err := repo.Run(ctx, "fetch", "--quiet", "--no-tags", "--", url, commit); err != nil {
			return err
		}
		if err := worktree.Show(ctx, repo, commit, commit); err != nil {
			return err
		}
		message, err := readMessage(ctx, repo, commit)
		if err != nil {
			return err
		}
		root, err := os.OpenRoot(home)
		if err != nil {
			return err
		}
		for line := range strings.SplitSeq(message, "\n") {
			var nanoseconds int64
			var path string
			if _, err := fmt.Sscanf(line, "%d %q", &nanoseconds, &path); err == nil {
				_ = root.Chtimes(path, time.Time{}, time.Unix(0, nanoseconds))
			}
		}
		return root.Close()
	})
}

// inScratch gives use a repository of its own whose worktree is home, and which converts no file.
func inScratch(ctx context.Context, home string, use func(repo git.Runner, gitDir string) error) error {
	gitDir, err := os.MkdirTemp("", "forge-state-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(gitDir) }()
	repo := at(home, gitDir).With("GIT_CONFIG_GLOBAL=" + os.DevNull)
	if err := repo.Run(ctx, "init", "--quiet", "--template="); err != nil {
		return err
	}
	if err := git.WriteFile(gitDir, "info/attributes", "* -text -ident -filter -working-tree-encoding\n"); err != nil {
		return err
	}
	return use(repo, gitDir)
}

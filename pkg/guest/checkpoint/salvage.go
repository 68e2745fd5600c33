package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/git/worktree"
)

var (
	errBrokenRef = errors.New("a ref is broken")
	refLine      = regexp.MustCompile(`(?m)^([0-9a-f]{40}) refs/heads/(\S+)$`)
	reflogLine   = regexp.MustCompile(`(?m)^[0-9a-f]{40} ([0-9a-f]{40}) `)
	refContent   = regexp.MustCompile(`^(?:([0-9a-f]{40})|ref: (\S+))\s*$`)
)

// checkRefs finds a branch or a stash whose file a crash has emptied. Git passes over those as if they had been deleted.
func checkRefs(gitDir string) error {
	files := os.DirFS(gitDir)
	return fs.WalkDir(files, "refs", func(name string, entry fs.DirEntry, err error) error {
		holdsWork := name == "refs/stash" || strings.HasPrefix(name, "refs/heads/")
		if err != nil || entry.IsDir() || !holdsWork || strings.HasSuffix(name, ".lock") {
			return nil //nolint:nilerr // git says what is wrong with a folder
		}
		if content, err := fs.ReadFile(files, name); err == nil && !refContent.Match(content) {
			return fmt.Errorf("%w: %s", errBrokenRef, name)
		}
		return nil
	})
}

// remains is what the files of a repository say, when git itself refuses to read them.
type remains struct {
	// branch is empty if HEAD is detached, and both are if it cannot be read.
	head, branch                 string
	branches, stashes, worktrees []Part
}

func readRemains(gitDir string) (found remains) {
	files := os.DirFS(gitDir)
	read := func(name string) string {
		content, _ := fs.ReadFile(files, name)
		return string(content)
	}
	logged := func(ref string) (commits []string) {
		for _, entry := range slices.Backward(reflogLine.FindAllStringSubmatch(read("logs/"+ref), -1)) {
			commits = append(commits, entry[1])
		}
		return commits
	}
	tips := map[string]string{}
	for _, packed := range refLine.FindAllStringSubmatch(read("packed-refs"), -1) {
		tips[packed[2]] = packed[1]
	}
	// For a ref whose file is broken, resolve uses the newest entry of its reflog.
	resolve := func(ref string) (commit, branch string) {
		fields := refContent.FindStringSubmatch(read(ref))
		if fields == nil {
			return cmp.Or(logged(ref)...), ""
		}
		branch = strings.TrimPrefix(fields[2], "refs/heads/")
		return cmp.Or(fields[1], tips[branch]), branch
	}
	_ = fs.WalkDir(files, "refs/heads", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(name, ".lock") {
			tips[strings.TrimPrefix(name, "refs/heads/")], _ = resolve(name)
		}
		return nil
	})
	for _, name := range slices.Sorted(maps.Keys(tips)) {
		found.branches = append(found.branches, Part{Commit: tips[name], Label: name, Kind: Branch})
	}
	for _, commit := range logged("refs/stash") {
		found.stashes = append(found.stashes, Part{Commit: commit, Kind: Stash})
	}
	linked, _ := fs.ReadDir(files, "worktrees")
	for _, folder := range linked {
		commit, _ := resolve("worktrees/" + folder.Name() + "/HEAD")
		found.worktrees = append(found.worktrees, Part{Commit: commit, Label: folder.Name()})
	}
	found.head, found.branch = resolve("HEAD")
	if !refContent.MatchString(read("HEAD")) {
		// The log has HEAD's commit, and the last switch says on which branch.
		const switched = "\tcheckout: moving from "
		log := read("logs/HEAD")
		if at := strings.LastIndex(log, switched); at >= 0 {
			line, _, _ := strings.Cut(log[at:], "\n")
			if name := line[strings.LastIndex(line, " ")+1:]; tips[name] == found.head {
				found.branch = name
			}
		}
	}
	return found
}

// salvage moves a layout on to each commit of the remains that is whole.
func (s saver) salvage(ctx context.Context, broken string, found remains, state *layout) {
	for _, branch := range found.branches {
		if refusedInRef.MatchString(branch.Label) || !s.copyCommit(ctx, broken, branch.Commit) {
			continue
		}
		state.branches = slices.DeleteFunc(state.branches, func(old Part) bool { return old.Label == branch.Label })
		if state.taken(branch.Label) {
			branch.Label = "rescued-" + branch.Commit[:12]
		}
		state.addBranches([]Part{branch})
	}
	for _, stash := range slices.Backward(found.stashes) {
		if !slices.Contains(commitsOf(state.stashes), stash.Commit) && s.copyCommit(ctx, broken, stash.Commit) {
			state.stashes = slices.Insert(state.stashes, 0, stash)
		}
	}
	tipOf := func(name string) string {
		for _, branch := range state.branches {
			if branch.Label == name {
				return branch.Commit
			}
		}
		return ""
	}
	before := state.head
	switch {
	case tipOf(found.branch) != "":
		state.head, state.branch = tipOf(found.branch), found.branch
	case found.head != tipOf(state.branch) && s.copyCommit(ctx, broken, found.head):
		state.head, state.branch = found.head, ""
	case state.branch != "":
		state.head = tipOf(state.branch)
	}
	if state.head != before {
		state.staged, state.git = cmp.Or(state.head, worktree.EmptyTree), ""
	}
}

// copyCommit brings a commit with its history from the broken repository, and reports whether all of that could be read.
func (s saver) copyCommit(ctx context.Context, broken, commit string) bool {
	if commit == "" {
		return false
	}
	whole := func() bool {
		return s.own.Run(ctx, "rev-list", "--objects", "--quiet", commit, "--not", "--all", "--") == nil
	}
	if whole() {
		return true
	}
	known, _ := existing(ctx, s.own, append([]string{s.Previous.Commit}, s.InForge...))
	borrowing := s.own.With("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + worktree.Alternate(filepath.Join(broken, "objects")))
	_, err := borrowing.Feed(ctx, revisions([]string{commit}, known), "pack-objects", "--revs", "--quiet", filepath.Join(s.gitDir, "objects", "pack", "pack"))
	return err == nil && whole()
}

package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/lfsfilter"
)

// rescueDir holds the repository that stands in for a broken one. It lasts until that one works again.
func rescueDir(checkout string) string {
	return filepath.Join(filepath.Dir(checkout), "."+filepath.Base(checkout)+".forge-rescue")
}

// rescue saves a checkout whose .git is gone or broken. It builds another repository from the last checkpoint
// and from what can still be read of the broken one, and saves the files on top of that.
func (s saver) rescue(ctx context.Context) (guestapi.SaveReply, error) {
	if !exists(s.Dir) {
		return s.withoutCheckout(), nil
	}
	broken, standIn := filepath.Join(s.Dir, ".git"), rescueDir(s.Dir)
	// The agent's own settings may be what is broken.
	const noSettings = "GIT_CONFIG_GLOBAL=" + os.DevNull
	if err := at(s.Dir, standIn).With(noSettings).Run(ctx, "init", "--quiet", "--initial-branch=rescued"); err != nil {
		return guestapi.SaveReply{}, err
	}
	s = s.open(standIn, "", noSettings)
	s.note = "the checkout's .git is missing or broken, so the files are saved on top of the last commits that can be read"
	remains := readRemains(broken)
	// A new index makes git read every file, so the repository is built again only when the remains have changed.
	builtFrom, signature := filepath.Join(standIn, "forge-ready"), fmt.Sprintf("%q", remains)
	if readJSON[string](builtFrom) != signature {
		if err := s.rebuild(ctx, broken, remains); err != nil {
			return guestapi.SaveReply{}, err
		}
		writeJSON(builtFrom, signature)
	}
	return s.save(ctx)
}

// withoutCheckout leaves the last checkpoint as the newest. A checkout that may only have been moved keeps the workspace.
func (s saver) withoutCheckout() guestapi.SaveReply {
	const maxDepth = 4
	moved := false
	_ = fs.WalkDir(os.DirFS(filepath.Dir(s.Dir)), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == "." || !entry.IsDir():
		case entry.Name() == ".git":
			moved = true
			return fs.SkipAll
		case strings.HasPrefix(path, ".") || strings.Count(path, "/") >= maxDepth:
			return fs.SkipDir
		}
		return nil //nolint:nilerr // the walk goes on
	})
	saved := s.Previous
	saved.Warning, saved.Note = "", "the checkout was deleted, so its last checkpoint is kept"
	if moved {
		saved.Warning, saved.Note = "the checkout was deleted or moved: nothing is saved since the last checkpoint", ""
	}
	return guestapi.SaveReply{Saved: saved, Dropped: s.Dropped}
}

func (s saver) rebuild(ctx context.Context, broken string, remains remains) error {
	for _, path := range append(operationFiles(s.gitDir), "refs", "logs", "worktrees", "index", "forge-ready", "rebase-merge", "rebase-apply", "sequencer") {
		if err := os.RemoveAll(filepath.Join(s.gitDir, path)); err != nil {
			return err
		}
	}
	if err := os.Mkdir(filepath.Join(s.gitDir, "refs"), 0o700); err != nil {
		return err
	}
	if s.Extras != nil {
		if err := git.WriteFile(s.gitDir, "info/exclude", s.Extras.Ignore); err != nil {
			return err
		}
	}
	if s.Extras != nil && s.Extras.LFS {
		if err := lfsfilter.Install(ctx, s.own, s.url); err != nil {
			return err
		}
	}
	if err := fetch(ctx, s.own, s.url, s.Previous.Commit); err != nil {
		return err
	}
	last := s.Previous
	if last.Commit == "" && !has(ctx, s.own, last.Head) {
		last.Head = ""
		if i := slices.IndexFunc(s.InForge, func(id string) bool { return has(ctx, s.own, id) }); i >= 0 {
			last.Head = s.InForge[i]
		}
	}
	state, err := readLayout(ctx, s.own, last)
	if err != nil {
		return err
	}
	s.salvage(ctx, broken, remains, &state)
	if err := state.setRefs(ctx, s.own); err != nil {
		return err
	}
	if err := s.own.Run(ctx, "read-tree", state.staged); err != nil {
		return err
	}
	s.linkWorktrees(ctx, broken, remains, state)
	return restoreGitState(ctx, s.own, s.gitDir, state.git)
}

// linkWorktrees lets the scan find the agent's other worktrees. One that cannot be linked counts there as broken.
func (s saver) linkWorktrees(ctx context.Context, broken string, remains remains, state layout) {
	for _, linked := range remains.worktrees {
		dir := filepath.Join(s.gitDir, "worktrees", linked.Label)
		link, _ := os.ReadFile(filepath.Join(broken, "worktrees", linked.Label, "gitdir")) //nolint:gosec // the guest reads as the agent does
		head := linked.Commit
		if !s.copyCommit(ctx, broken, head) {
			head = state.head
		}
		for name, content := range map[string]string{"gitdir": string(link), "commondir": "../..\n", "HEAD": head + "\n"} {
			_ = git.WriteFile(dir, name, content)
		}
		_ = s.own.With("GIT_DIR="+dir).Run(ctx, "read-tree", head)
	}
}

func has(ctx context.Context, repo git.Runner, commit string) bool {
	return commit != "" && !strings.HasPrefix(commit, "-") && repo.Run(ctx, "cat-file", "-e", commit+"^{commit}") == nil
}

var (
	refLine    = regexp.MustCompile(`(?m)^([0-9a-f]{40}) refs/heads/(\S+)$`)
	reflogLine = regexp.MustCompile(`(?m)^[0-9a-f]{40} ([0-9a-f]{40}) `)
	refContent = regexp.MustCompile(`^(?:([0-9a-f]{40})|ref: (\S+))\s*$`)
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
			return fmt.Errorf("a ref is broken: %s", name)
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
	tips := map[string]string{}
	for _, branch := range state.branches {
		tips[branch.Label] = branch.Commit
	}
	before := state.head
	switch {
	case tips[found.branch] != "":
		state.head, state.branch = tips[found.branch], found.branch
	case found.head != tips[state.branch] && s.copyCommit(ctx, broken, found.head):
		state.head, state.branch = found.head, ""
	case state.branch != "":
		state.head = tips[state.branch]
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
	_, err := borrowing.Feed(ctx, revisions([]string{commit}, known), "pack-objects",
		"--revs", "--quiet", filepath.Join(s.gitDir, "objects", "pack", "pack"))
	return err == nil && whole()
}

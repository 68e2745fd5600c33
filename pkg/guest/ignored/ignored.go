// Package ignored finds what an agent has built that git ignores, and that is therefore lost with its sandbox.
package ignored

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/unpack"
	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

const (
	// markFile is as old as the workspace's first agent. The set-up's files and the user's copies are older.
	markFile = ".git/forge-launched"
	// maxLooks is how many files are looked at below each ignored path, the nearest first.
	maxLooks = 2000
	timeout  = 2 * time.Second
)

// noise matches the names of dependencies, caches, logs and the settings of tools.
var noise = pattern.Lazy(`(?i)^(?:node_modules|bower_components|vendor|\.?venv|__pycache__|\..*cache|\.DS_Store|\.coverage|` +
	`\.(?:yarn|pnpm-store|pnp\..*|turbo|nx|gradle|bundle|tox|nox|hypothesis|terraform|husky|git|claude|codex|opencode|aider.*|forge-cp-.*))$|` +
	`\.(?:pyc|log|pid|swp|tsbuildinfo|egg-info)$`)

// Mark notes that an agent is about to start in a checkout, unless one has before.
func Mark(checkout string) {
	if file, err := os.OpenFile(filepath.Join(checkout, markFile), os.O_CREATE|os.O_EXCL, 0o600); err == nil { //nolint:gosec // the sandbox's own
		_ = file.Close()
	}
}

// Output returns the outermost ignored paths with a file that was written since Mark, and is not among saved.
// A folder's ends in a slash. It is only a hint, so it gives what it has when anything fails or takes long.
func Output(ctx context.Context, checkout string, saved []string) (found []string) {
	mark, err := os.Stat(filepath.Join(checkout, markFile))
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s := search{checkout: checkout, since: mark.ModTime(), copied: unpack.Copied(checkout), saved: slices.Sorted(slices.Values(saved))}
	var listed []string
	_ = worktree.Records(ctx, git.Runner{Dir: checkout}, func(name string) error {
		if !slices.ContainsFunc(strings.Split(name, "/"), noise().MatchString) {
			listed = append(listed, name)
		}
		return nil
	}, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	slices.Sort(listed)
	for _, name := range listed {
		if len(found) == model.MaxIgnored || ctx.Err() != nil {
			break
		}
		// Git lists a folder all of whose files are ignored, and then those files too.
		if last := len(found) - 1; last >= 0 && strings.HasSuffix(found[last], "/") && strings.HasPrefix(name, found[last]) {
			continue
		}
		if s.hasNewFile(strings.TrimSuffix(name, "/")) {
			found = append(found, name)
		}
	}
	return found
}

type search struct {
	checkout string
	since    time.Time
	copied   unpack.Paths
	// saved is sorted.
	saved []string
}

func (s search) hasNewFile(top string) bool {
	queue := []string{top}
	for i := 0; i < len(queue); i++ {
		file := filepath.Join(s.checkout, queue[i])
		info, err := os.Lstat(file)
		_, isSaved := slices.BinarySearch(s.saved, queue[i])
		switch {
		case err != nil, isSaved, noise().MatchString(info.Name()), s.copied.Cover(queue[i]):
		case info.Mode().IsRegular() && !info.ModTime().Before(s.since):
			return true
		case info.IsDir() && len(queue) < maxLooks:
			for _, name := range namesIn(file, maxLooks-len(queue)) {
				queue = append(queue, path.Join(queue[i], name))
			}
		}
	}
	return false
}

// namesIn gives nothing of a Python environment, which can have any name.
func namesIn(folder string, most int) []string {
	opened, err := os.Open(folder) //nolint:gosec // the sandbox's own
	if err != nil {
		return nil
	}
	defer func() { _ = opened.Close() }()
	names, _ := opened.Readdirnames(most)
	if slices.Contains(names, "pyvenv.cfg") {
		return nil
	}
	return names
}

package checkpoint

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// move is an entry of a reflog that may have left commits behind.
type move struct {
	from, to string
	// branch is the one that was left, if the entry names it.
	branch string
	reset  bool
}

// maxMoves bounds the entries that one checkpoint looks into. The newest are kept.
const maxMoves = 20

var moveLine = regexp.MustCompile(`^([0-9a-f]{40}) ([0-9a-f]{40}) [^\t]*\t(?:(reset: moving|branch: Reset)|checkout: moving from (\S+)|update by push)`)

// readMoves returns the resets, switches and pushes since the last call of markRead, oldest first.
func (s saver) readMoves() (moves []move, markRead func()) {
	marks := filepath.Join(s.gitDir, "forge-reflogs")
	before, after := readJSON[map[string]int](marks), map[string]int{}
	logs := os.DirFS(filepath.Join(s.gitDir, "logs"))
	read := func(name, branch string) {
		content, _ := fs.ReadFile(logs, name)
		after[name] = len(content)
		// A log that has shrunk was expired, and its entries are old.
		for line := range strings.Lines(string(content[min(before[name], len(content)):])) {
			fields := moveLine.FindStringSubmatch(line)
			if fields == nil || fields[1] == noObject {
				continue
			}
			left := move{from: fields[1], to: fields[2], branch: branch, reset: fields[3] != ""}
			if name := fields[4]; name != "" && name != left.from {
				left.branch = name
			}
			if !slices.Contains(moves, left) {
				moves = append(moves, left)
			}
		}
	}
	read("HEAD", "")
	const pushed = "refs/remotes/origin"
	_ = fs.WalkDir(logs, pushed, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			read(name, strings.TrimPrefix(name, pushed+"/"))
		}
		return nil
	})
	// The forge has these commits. A reset still counts, because it also drops uncommitted changes.
	moves = slices.DeleteFunc(moves, func(m move) bool { return !m.reset && slices.Contains(s.InForge, m.from) })
	return moves[max(0, len(moves)-maxMoves):], func() {
		if !maps.Equal(before, after) {
			writeJSON(marks, after)
		}
	}
}

package identity

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"forge/pkg/config"
	"forge/pkg/config/privatefile"
	"forge/pkg/text/problem"
)

// record is what was last seen of one repository. Its fields are added to, and never change meaning.
type record struct {
	Slug string `json:"slug"`
	// Folder is the main worktree, and Former lists where that has been before.
	Folder    string   `json:"folder"`
	Former    []string `json:"former,omitempty"`
	CommonDir string   `json:"commonDir"`
	// Stamp and Made are those of its gitFolder.
	Stamp string `json:"stamp"`
	Made  int64  `json:"made"`
	// Reflog is a digest of the last line of HEAD's reflog. A copy has that line, and a clone does not.
	Reflog string `json:"reflog"`
	// Remote is a digest of where it was cloned from, or empty. Config tells whether it needs to be read again.
	Remote string `json:"remote"`
	Config string `json:"config"`
	// Commit is the latest HEAD that was no step back. Roots are where the first parents of each HEAD have ended.
	Commit string   `json:"commit"`
	Roots  []string `json:"roots"`
	// Seen is the digest of the observation that all this was read at.
	Seen string `json:"seen"`
}

// records are in the order that they last changed, newest first.
type records []record

func (all records) has(slug string) bool {
	return slices.ContainsFunc(all, func(r record) bool { return r.Slug == slug })
}

// with puts changed first, in place of the record of its slug.
func (all records) with(changed record) records {
	others := slices.DeleteFunc(slices.Clone(all), func(r record) bool { return r.Slug == changed.Slug })
	return append(records{changed}, others...)
}

// registry is the path of the file that holds a record on each line. It is replaced whole, so readers take no lock.
type registry string

func (r registry) content() ([]byte, error) {
	content, err := os.ReadFile(string(r))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

// unchanged returns the slug of the record that was made at an observation, or "". It decodes only that line.
func (r registry) unchanged(seen string) string {
	content, _ := r.content() // The caller goes on to read, which reports a failure.
	for line := range bytes.Lines(content) {
		var found record
		if bytes.Contains(line, []byte(seen)) && json.Unmarshal(line, &found) == nil && found.Seen == seen {
			return found.Slug
		}
	}
	return ""
}

func (r registry) read() (records, error) {
	content, err := r.content()
	if err != nil {
		return nil, problem.Wrap(err, "cannot tell which repository this is", "Make that file readable.")
	}
	var all records
	for i, line := range bytes.Split(content, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var one record
		if json.Unmarshal(line, &one) != nil || one.Slug == "" {
			return nil, problem.New(fmt.Sprintf("line %d of %s is damaged", i+1, r),
				"Restore the file from a backup, or delete that line. No PR, session or setting is stored in it.")
		}
		all = append(all, one)
	}
	return all, nil
}

// lock must be held from a read to the write that depends on it.
func (r registry) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(string(r)), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(string(r) + ".lock")
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

func (r registry) write(all records) error {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	for _, one := range all {
		if err := encoder.Encode(one); err != nil {
			return err
		}
	}
	return privatefile.Write(string(r), &content)
}

// Moves holds where repositories are and have been, by slug.
type Moves map[string]record

// ReadMoves has those that have moved. It finds none in a file that cannot be read, which Find reports.
func ReadMoves(paths config.Paths) Moves {
	moves := ReadFolders(paths)
	maps.DeleteFunc(moves, func(_ string, r record) bool { return len(r.Former) == 0 })
	return moves
}

// ReadFolders is ReadMoves with every repository. So Follow also finds one whose worktree is gone, or with no folder given.
func ReadFolders(paths config.Paths) Moves {
	known, _ := registry(paths.Identities()).read()
	folders := Moves{}
	for _, r := range known {
		folders[r.Slug] = r
	}
	return folders
}

// Follow returns where the folder that a session began in is now. If that is gone, it returns the main worktree.
func (m Moves) Follow(slug, folder string) string {
	r, moved := m[slug]
	if !moved {
		return folder
	}
	// One place can lie inside another, so the nearest counts.
	now, nearest := folder, ""
	for _, place := range append(slices.Clip(r.Former), r.Folder) {
		if below, err := filepath.Rel(place, folder); err == nil && filepath.IsLocal(below) && len(place) > len(nearest) {
			now, nearest = filepath.Join(r.Folder, below), place
		}
	}
	if _, err := os.Stat(now); err != nil {
		return r.Folder
	}
	return now
}

// Holds reports whether a folder that exists has slug's repository, as far as that can be told without git.
// A new clone does not count until a command has been run in it. It needs ReadFolders.
func (m Moves) Holds(slug, folder string) bool {
	there, err := statGitFolder(commonDirOf(folder))
	if r, recorded := m[slug]; recorded {
		return err == nil && there.stamp == r.Stamp
	}
	for _, other := range m {
		if there.stamp != "" && there.stamp == other.Stamp {
			return false
		}
	}
	return true
}

// commonDirOf follows the files by which a linked worktree or a submodule names its git folder.
func commonDirOf(worktree string) string {
	follow := func(file, prefix, otherwise string) string {
		content, err := os.ReadFile(file) // #nosec G304 -- in the user's own repository
		if err != nil {
			return otherwise
		}
		target := strings.TrimPrefix(strings.TrimSpace(string(content)), prefix)
		if filepath.IsAbs(target) {
			return target
		}
		return filepath.Join(filepath.Dir(file), target)
	}
	dir := filepath.Join(worktree, ".git")
	dir = follow(dir, "gitdir: ", dir)
	dir = follow(filepath.Join(dir, "commondir"), "", dir)
	resolved, _ := filepath.EvalSymlinks(dir)
	return resolved
}

package inspect

import (
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"forge/pkg/git/lfs"
	"forge/pkg/git/worktree"
	"forge/pkg/text/ui"
)

// longestTarget is how much of a symlink's target is shown.
const longestTarget = 256

// version is content together with the rules that apply to it.
type version struct{ id, scope string }

// file is a version, with one path that it is at.
type file struct {
	version
	path string
}

type blob struct {
	findings
	// start is the beginning: a symlink's target, or a pointer.
	start string
}

// lineSet holds hashes of lines.
type lineSet map[uint64]struct{}

// lineSeed is random, so a commit cannot be built to collide.
var lineSeed = maphash.MakeSeed()

func lineKey(scope string, line []byte) uint64 {
	return maphash.Bytes(lineSeed, line) + 3*maphash.String(lineSeed, scope)
}

// contents searches the lines that a commit adds: those in no parent's version of any file that it changes.
// Unlike a patch, that takes linear time and treats merges, renames and binary files like the rest.
func (s *scanner) contents(ctx context.Context, commit string, changes []change) error {
	replaced := s.replacedFiles(changes)
	var old lineSet
	learned := false
	for _, c := range changes {
		if !c.after.IsBlob() {
			continue
		}
		f := file{version{c.after.ID, s.rules.scope(c.path)}, c.path}
		b, seen := s.blobs[f.version]
		var err error
		if !seen {
			if old == nil {
				if old, err = s.lines(replaced); err != nil {
					return err
				}
			}
			if b, err = s.searchBlob(ctx, f, old); err != nil {
				return err
			}
		}
		// An edited line may hold a secret that it held before.
		if !learned && slices.ContainsFunc(b.secrets, func(found secret) bool { return !s.secrets[found.value] }) {
			learned = true
			if err := s.learnSecrets(ctx, replaced); err != nil {
				return err
			}
		}
		s.record(Warning{Commit: commit, Path: c.path, Line: 1}, b.findings)
		b.secrets = nil
		s.blobs[f.version] = b
		if c.after.Mode == worktree.Symlink {
			s.add(Warning{Kind: Symlink, Commit: commit, Path: c.path, Detail: s.describeTarget(b.start)})
		} else if p, _ := lfs.Parse(b.start); p.Size > 0 {
			detail := fmt.Sprintf("git-lfs file of %s %s", units.BytesSize(float64(p.Size)), c.verb())
			s.add(Warning{Kind: LFS, Commit: commit, Path: c.path, Detail: detail})
		} else if b.binary {
			s.add(Warning{Kind: Binary, Commit: commit, Path: c.path, Detail: "binary file " + c.verb()})
		}
	}
	return nil
}

func (s *scanner) replacedFiles(changes []change) []file {
	var files []file
	seen := map[version]bool{}
	for _, c := range changes {
		for _, e := range c.before {
			if !e.IsBlob() {
				continue
			}
			if v := (version{e.ID, s.rules.scope(c.path)}); !seen[v] {
				seen[v] = true
				files = append(files, file{v, c.path})
			}
		}
	}
	return files
}

func (s *scanner) lines(files []file) (lineSet, error) {
	set := lineSet{}
	for _, f := range files {
		err := s.store.read("blob", f.id, func(r io.Reader) error {
			return eachPiece(r, func(line []byte) error {
				set[lineKey(f.scope, line)] = struct{}{}
				return nil
			})
		})
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

func (s *scanner) searchBlob(ctx context.Context, f file, old lineSet) (b blob, err error) {
	err = s.store.read("blob", f.id, func(r io.Reader) error {
		b.findings, err = s.rules.search(ctx, f.path, r, func(line []byte) bool {
			// The same blob may turn up later as a symlink.
			if room := lfs.MaxPointer - len(b.start); room > 0 {
				b.start += string(line[:min(room, len(line))])
			}
			_, known := old[lineKey(f.scope, line)]
			return !known
		})
		return err
	})
	return b, err
}

// learnSecrets marks the secrets in parents' files as known: each was reported, or the other side has it.
func (s *scanner) learnSecrets(ctx context.Context, files []file) error {
	for _, f := range files {
		if s.learned[f.version] {
			continue
		}
		s.learned[f.version] = true
		b, err := s.searchBlob(ctx, f, nil)
		if err != nil {
			return err
		}
		for _, found := range b.secrets {
			s.secrets[found.value] = true
		}
	}
	return nil
}

func (s *scanner) describeTarget(target string) string {
	for _, found := range s.rules.find("", []byte(target), func(span) bool { return true }) {
		target = strings.ReplaceAll(target, found.value, "[secret]")
	}
	if len(target) > longestTarget {
		target = target[:longestTarget] + "… (cut)"
	}
	return "symlink to " + ui.Line(target)
}

// ScanContent warns about secrets and invisible characters in what a commit's git-lfs pointer stands for.
func ScanContent(ctx context.Context, commit, path string, content io.Reader) ([]Warning, error) {
	s, err := newScanner()
	if err != nil {
		return nil, err
	}
	found, err := s.rules.search(ctx, path, content, func([]byte) bool { return true })
	s.record(Warning{Commit: commit, Path: path, Line: 1}, found)
	return s.warnings, err
}

package provenance

import (
	"context"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/filter"
	"forge/pkg/git/inspect"
	"forge/pkg/git/lfs"
)

// Pointers lists the git-lfs pointers that commits write, but for those that their parents have too, as after a rename.
func (t Tracker) Pointers(ctx context.Context, commits []inspect.Commit) ([]lfs.File, error) {
	var ids []string
	inside := map[string]bool{}
	for _, commit := range commits {
		ids, inside[commit.ID] = append(ids, commit.ID), true
	}
	written, err := filter.Written(ctx, t.Scratch.Transport, ids)
	if err != nil {
		return nil, err
	}
	files, err := lfs.Among(ctx, t.Scratch.Transport, written)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	revisions := slices.Clone(ids)
	for _, commit := range commits {
		for _, parent := range commit.Parents {
			if !inside[parent] {
				revisions = append(revisions, "^"+parent)
			}
		}
	}
	listed, err := t.Scratch.Transport.Feed(ctx, strings.Join(revisions, "\n")+"\n", "rev-list", "--objects", "--no-object-names", "--stdin")
	isNew := map[string]bool{}
	for _, id := range git.Lines(listed) {
		isNew[id] = true
	}
	return slices.DeleteFunc(files, func(file lfs.File) bool { return !isNew[file.Blob] }), err
}

// UsersPointers marks those among files that may be looked up in the user's store. tip reaches all their commits.
// An agent can write a pointer to anything whose hash it has seen. So these are the user's own, and those whose content a checkout put there.
func (t Tracker) UsersPointers(ctx context.Context, files []lfs.File, tip string) (map[lfs.Pointer]bool, error) {
	foreign, err := t.foreign(ctx, tip)
	if err != nil {
		return nil, err
	}
	users := map[lfs.Pointer]bool{}
	for _, file := range files {
		if (!foreign[file.Commit] && !t.recorded(file.OID)) || t.recorded(contentKey(file.Pointer)) {
			users[file.Pointer] = true
		}
	}
	return users, nil
}

// OnlyNamed reports whether a checkout has brought a pointer from a sandbox that did not supply its content.
func (t Tracker) OnlyNamed(p lfs.Pointer) bool {
	return t.recorded(p.OID) && !t.recorded(contentKey(p))
}

// RecordContent notes that a checkout puts content in the user's store, which may outlast the session that made it.
func (t Tracker) RecordContent(p lfs.Pointer) error { return t.record(contentKey(p)) }

func contentKey(p lfs.Pointer) string { return "content-" + p.OID }

package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/unpack"
)

// WritePack writes the objects that Commit reaches and haves do not.
func (s *Snapshot) WritePack(ctx context.Context, haves []string, w io.Writer) error {
	if slices.Contains(haves, s.Commit) {
		return s.source.pack(ctx, w, "")
	}
	if s.Commit != s.Head {
		if err := s.source.complete(ctx, s.Commit); err != nil {
			return err
		}
		return s.source.pack(ctx, w, s.Commit+"\n", "--revs")
	}
	// The forge has commits that the user lacks. --missing keeps a partial clone from asking its remote for them.
	known, err := s.source.git.Feed(ctx, strings.Join(slices.Concat(haves, []string{""}), "\n"),
		"rev-list", "--no-walk", "--missing=allow-any", "--ignore-missing", "--stdin")
	if err != nil {
		return err
	}
	return s.source.pack(ctx, w, revisions(s.Commit, git.Lines(known)), "--revs", "--thin")
}

// revisions is the input that has git walk what tip reaches and haves do not.
func revisions(tip string, haves []string) string {
	return strings.Join(append([]string{tip}, haves...), "\n^") + "\n"
}

// WriteExtras writes the stream that Extras describes.
func (s *Snapshot) WriteExtras(ctx context.Context, w io.Writer) error {
	if s.Extras == nil {
		return errors.New("this snapshot has no extras")
	}
	if s.Extras.LFS {
		if err := unpack.WriteSection(w, unpack.Section{}, s.lfs.write); err != nil {
			return err
		}
	}
	if s.Extras.Loose != "" {
		if err := unpack.WriteSection(w, unpack.Section{}, func(w io.Writer) error { return s.packChanges(ctx, w) }); err != nil {
			return err
		}
	}
	for _, module := range s.submodules {
		section := unpack.Section{Commit: module.ID, Path: module.Path}
		if err := unpack.WriteSection(w, section, func(w io.Writer) error { return module.pack(ctx, w) }); err != nil {
			return err
		}
	}
	return nil
}

// packChanges hangs the two trees from Commit, because git leaves out only what a parent has.
func (s *Snapshot) packChanges(ctx context.Context, w io.Writer) error {
	revisions := "^" + s.Commit + "\n"
	for _, tree := range slices.Compact([]string{s.Extras.Staged, s.Extras.Loose}) {
		commit, err := worktree.Commit(ctx, s.source.git, tree, []string{s.Commit}, 0, "Uncommitted changes")
		if err != nil {
			return err
		}
		revisions += commit + "\n"
	}
	// The pack is read once, a moment later, so a search for deltas would cost more than it saves.
	return s.source.pack(ctx, w, revisions, "--revs", "--window=0", "--compression=1")
}

// pack writes the pinned commit and its files, and none of its history.
func (m submodule) pack(ctx context.Context, w io.Writer) error {
	if err := m.source.complete(ctx, m.ID); err != nil {
		return err
	}
	objects, err := m.source.git.Output(ctx, "rev-list", "--objects", "--no-object-names", "--no-walk", m.ID, "--")
	if err != nil {
		return err
	}
	return m.source.pack(ctx, w, objects+"\n", "--window=0", "--compression=1")
}

func (s source) pack(ctx context.Context, w io.Writer, input string, options ...string) error {
	args := append([]string{"pack-objects", "--stdout", "--delta-base-offset", "--quiet"}, options...)
	return s.git.Stream(ctx, strings.NewReader(input), w, args...)
}

// WriteCommit writes a pack of a commit that the forge once had from here, or nothing if that cannot be done.
// The commit need not be on a branch: after an amend or a rebase, git keeps it until its reflog expires.
func (r *Repository) WriteCommit(ctx context.Context, lost api.LostCommit, w io.Writer) error {
	if err := checkIDs(append([]string{lost.ID, cmp.Or(lost.Original, lost.ID)}, lost.Haves...)...); err != nil {
		return err
	}
	s, err := newSnapshot()
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	if s.source, err = openSource(ctx, r.Git, filepath.Join(r.CommonDir, "objects"), s.temp); err != nil {
		return err
	}
	s.Head = lost.ID
	if lost.StandIn {
		s.Head = lost.Original
	} else {
		// Where a shallow clone's history ends, the forge's did not.
		s.source.git = s.source.git.With("GIT_SHALLOW_FILE=" + os.DevNull)
	}
	if s.Head != "" && !s.source.canSend(ctx, s.Head, lost) {
		return nil
	}
	if err := s.chooseCommit(ctx, false, lost.StandIn); err != nil || s.Commit != lost.ID {
		return err
	}
	return s.WritePack(ctx, lost.Haves, w)
}

// canSend reports whether all that a pack needs is here. A partial clone may still fetch the files of a stand-in.
func (s source) canSend(ctx context.Context, commit string, lost api.LostCommit) bool {
	local := offline(s.git)
	if local.Run(ctx, "cat-file", "-e", commit+"^{commit}") != nil {
		return false
	}
	if lost.StandIn {
		return s.promisor != "" || local.Run(ctx, "rev-list", "--objects", "--quiet", "--no-walk", commit, "--") == nil
	}
	_, err := local.Feed(ctx, revisions(commit, lost.Haves), "rev-list", "--objects", "--quiet", "--ignore-missing", "--stdin")
	return err == nil
}

// WritePack writes the objects that tip reaches and haves do not.
func (s *Scratch) WritePack(ctx context.Context, tip string, haves []string, w io.Writer) error {
	return s.Git.Stream(ctx, strings.NewReader(revisions(tip, haves)), w, "pack-objects", "--revs", "--stdout", "--quiet")
}

package workspace

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"forge/pkg/api"
)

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

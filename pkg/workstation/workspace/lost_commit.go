package workspace

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"forge/pkg/api"
)

// WriteCommit writes a pack of a commit that the forge once had from here, or nothing if that cannot be done.
// The commit need not be on a branch: after an amend or a rebase, git keeps it until its reflog expires.
func (r *Repository) WriteCommit(ctx context.Context, lost api.LostCommit, w io.Writer) error {
	named := slices.Concat(lost.Haves, []string{lost.ID})
	if lost.Original != "" {
		named = append(named, lost.Original)
	}
	if err := checkIDs(named...); err != nil {
		return err
	}
	temp, err := os.MkdirTemp("", "forge-snapshot-")
	if err == nil {
		temp, err = filepath.Abs(temp)
	}
	if err != nil {
		return err
	}
	s := &Snapshot{temp: temp, Head: lost.ID}
	defer func() { _ = s.Close() }()
	if s.source, err = borrow(r.Git, filepath.Join(r.CommonDir, "objects"), temp); err != nil {
		return err
	}
	settings, err := readSettings(ctx, s.source.git)
	if err != nil {
		return err
	}
	s.source = s.source.promisedBy(settings.promisor)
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
	local := s.git.With("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	if local.Run(ctx, "cat-file", "-e", commit+"^{commit}") != nil {
		return false
	}
	if lost.StandIn {
		return s.promisor != "" || local.Run(ctx, "rev-list", "--objects", "--quiet", "--no-walk", commit, "--") == nil
	}
	revisions := commit + "\n"
	for _, have := range lost.Haves {
		revisions += "^" + have + "\n"
	}
	_, err := local.Feed(ctx, revisions, "rev-list", "--objects", "--quiet", "--ignore-missing", "--stdin")
	return err == nil
}

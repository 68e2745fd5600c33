package session

import (
	"context"
	"io"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gitea"
	"forge/pkg/sandbox"
)

// hold gives a spare the user's branches as a run has had them: the default one, which most later runs can use, and then the base.
func (s *Services) hold(ctx context.Context, box *sandbox.Box, at workplace) error {
	tips := userTipsOf(at.refs)
	commits := slices.Compact(slices.DeleteFunc([]string{tips[at.refs.Default], tips[at.from.Base]}, func(tip string) bool { return tip == "" }))
	if len(commits) == 0 {
		return nil
	}
	repo, err := s.Forge.Repository(ctx, at.from.ForgeSlug)
	if err != nil {
		return err
	}
	feed := func(ctx context.Context, guest *wire.Conn) error {
		for i, commit := range commits {
			pack, err := repo.AsAgent().Pack(ctx, commit, commits[:i])
			if err != nil {
				return err
			}
			err = guest.SendStream(box.Feeding(pack))
			if _ = pack.Close(); err != nil {
				return err
			}
		}
		return nil
	}
	box.Held = commits
	_, err = sandbox.Call(ctx, box, guestapi.Hold, commits, wire.Exchange{Feed: feed})
	return err
}

// packFor returns what a box that holds some commits lacks for a checkout.
// A commit stays only if the checkout would get it anyway: another branch, or one that the user has rewritten, may have a secret.
func packFor(ctx context.Context, repo *gitea.Repository, at workplace, commits []string) (pack io.ReadCloser, held *guestapi.Held, err error) {
	wants, keep := at.commits(), 0
	for keep < len(commits) && inHistory(ctx, repo, wants, commits[keep]) {
		keep++
	}
	if len(commits) > 0 {
		held = &guestapi.Held{Dir: guestapi.HeldDir, Commits: commits, Keep: keep}
	}
	haves := commits[:keep]
	if wants = slices.DeleteFunc(wants, func(want string) bool { return slices.Contains(haves, want) }); len(wants) == 0 {
		return io.NopCloser(strings.NewReader("")), held, nil
	}
	pack, err = repo.AsAgent().Pack(ctx, wants[0], haves, wants[1:]...)
	return pack, held, err
}

// inHistory says no if the forge cannot tell.
func inHistory(ctx context.Context, repo *gitea.Repository, tips []string, commit string) bool {
	return slices.Contains(tips, commit) || slices.ContainsFunc(tips, func(tip string) bool {
		contains, _ := repo.AsOwner().Contains(ctx, tip, commit)
		return contains
	})
}

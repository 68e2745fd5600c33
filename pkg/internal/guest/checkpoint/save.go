// Package checkpoint puts all of a workspace's unpushed work into one commit and pushes it, and puts it back later.
// It runs inside the sandbox. Saving changes no ref, index or file of the workspace, and takes none of its locks.
package checkpoint

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"forge/pkg/internal/git"
	"forge/pkg/internal/git/worktree"
	"forge/pkg/internal/protocol/guestapi"
	"forge/pkg/internal/text/problem"
)

var errPush = errors.New("the forge did not take it")

// Save pushes a checkpoint to url, unless the forge has everything already.
func Save(ctx context.Context, request guestapi.SaveRequest, url string) (guestapi.Saved, error) {
	saved, err := save(ctx, request, url)
	if err != nil {
		return guestapi.Saved{}, problem.Wrap(err, "cannot save the work", "It is still in the sandbox. Check that the engine has disk space left, then try again.")
	}
	return saved, nil
}

func save(ctx context.Context, request guestapi.SaveRequest, url string) (saved guestapi.Saved, err error) {
	temp, err := os.MkdirTemp("", "forge-save-")
	if err != nil {
		return saved, err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	gitDir := filepath.Join(request.Dir, ".git")
	s := saver{SaveRequest: request, url: url, temp: temp, gitDir: gitDir, repo: at(request.Dir, gitDir)}
	// The agent's own git may move things under a scan, so one failure does not mean damage.
	const attempts = 3
	for attempt := range attempts {
		if attempt == attempts-1 {
			s.repo, s.full = withObjectsIn(s.repo, temp, gitDir), true
		}
		if saved, err = s.save(ctx); err == nil {
			_ = os.RemoveAll(rescueDir(request.Dir))
			return saved, nil
		}
		if ctx.Err() != nil || errors.Is(err, errPush) {
			return saved, err
		}
	}
	if errors.Is(err, worktree.ErrFiles) {
		return saved, err
	}
	return s.rescue(ctx)
}

// at names both halves of a repository, so that git neither searches above dir nor obeys core.worktree or core.bare.
func at(dir, gitDir string) git.Runner {
	return worktree.Configured(git.Runner{Dir: dir, Env: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + dir}})
}

// withObjectsIn sends new objects to temp, which may have room when the workspace's volume has none.
func withObjectsIn(repo git.Runner, temp, gitDir string) git.Runner {
	return repo.With("GIT_OBJECT_DIRECTORY="+temp, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+worktree.Alternate(filepath.Join(gitDir, "objects")))
}

// saver is one call to Save.
type saver struct {
	guestapi.SaveRequest
	url, temp, gitDir string
	repo              git.Runner
	// warning is what is known to be missing before the scan starts.
	warning string
	// full means that new objects go to temp.
	full bool
}

func (s saver) save(ctx context.Context) (guestapi.Saved, error) {
	found, err := s.survey(ctx)
	if err != nil {
		return guestapi.Saved{}, err
	}
	if s.repo, err = s.recall(ctx, &found); err != nil {
		return guestapi.Saved{}, err
	}
	stamp := s.stamp(found)
	if stamp.ledTo(s.Previous) {
		return s.Previous, nil
	}
	plan, err := s.plan(ctx, found)
	if err != nil {
		return guestapi.Saved{}, err
	}
	saved := plan.saved
	switch {
	case saved.Digest == "":
	case saved.Digest == s.Previous.Digest && s.Previous.Commit != "":
		saved.Commit = s.Previous.Commit
	default:
		if saved.Commit, err = plan.commit(ctx, s.repo); err != nil {
			return saved, err
		}
		if err := s.push(ctx, saved.Commit); err != nil {
			return saved, err
		}
	}
	stamp.record(saved)
	return saved, nil
}

// push tells a forge that refuses from a repository that cannot supply its own objects.
func (s saver) push(ctx context.Context, commit string) error {
	err := push(ctx, s.repo, s.url, commit, s.Ref)
	if err == nil {
		return nil
	}
	if _, damage := s.repo.Feed(ctx, beyond([]string{commit}, s.known(ctx)), "rev-list", "--objects", "--quiet", "--stdin"); damage != nil {
		return damage
	}
	return errors.Join(errPush, err)
}

func push(ctx context.Context, repo git.Runner, url, commit, ref string) error {
	// An empty list of shallow commits does two things. It hides the agent's `fetch --depth`, after which the forge
	// would refuse the push. And git then leaves out the files of every ref that the forge has, not only of
	// ancestors, so a large file is not sent again with each checkpoint.
	return repo.With("GIT_SHALLOW_FILE="+os.DevNull).Run(ctx, "push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed",
		"--recurse-submodules=no", "--", url, commit+":"+ref)
}

// known returns the forge's commits that this repository has.
func (s saver) known(ctx context.Context) []string {
	listed, _ := s.repo.Feed(ctx, beyond(s.InForge, nil), "rev-list", "--no-walk", "--ignore-missing", "--stdin")
	return git.Lines(listed)
}

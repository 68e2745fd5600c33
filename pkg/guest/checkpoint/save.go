// Package checkpoint puts all of a workspace's unpushed work into one commit and pushes it, and puts it back later.
// It runs inside the sandbox. Saving changes no ref, index or file of the workspace, and takes none of its locks.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/guest/lfsfilter"
	"forge/pkg/text/problem"
)

var errPush = errors.New("the forge did not take it")

// Save pushes a checkpoint to url, unless the forge has everything already.
func Save(ctx context.Context, request guestapi.SaveRequest, url string) (guestapi.SaveReply, error) {
	reply, err := save(ctx, request, url)
	if err == nil {
		err = saver{SaveRequest: request, url: url}.saveLFS(ctx, &reply)
	}
	if err != nil {
		return guestapi.SaveReply{}, problem.Wrap(err, "cannot save the work",
			"It is still in the sandbox. Check that the engine has disk space left, then try again.")
	}
	return reply, nil
}

func save(ctx context.Context, request guestapi.SaveRequest, url string) (reply guestapi.SaveReply, err error) {
	temp, err := os.MkdirTemp("", "forge-save-")
	if err != nil {
		return reply, err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	s := saver{SaveRequest: request, url: url, temp: temp}
	// The agent's own git may move things under a scan, so one failure does not mean damage.
	// The last attempt writes to temp, which may have room when the workspace's volume has none.
	for _, spill := range []string{"", "", temp} {
		if reply, err = s.open(filepath.Join(request.Dir, ".git"), spill).save(ctx); err == nil {
			if len(lfsfilter.Outgoing(lfsfilter.StoreIn(rescueDir(request.Dir)))) == 0 {
				_ = os.RemoveAll(rescueDir(request.Dir))
			}
			return reply, nil
		}
		if ctx.Err() != nil || errors.Is(err, errPush) {
			return reply, err
		}
	}
	// Files that cannot be stored are no sign of damage, unless a crash has broken the objects that were stored of them.
	if errors.Is(err, worktree.ErrFiles) && !s.Crashed {
		return reply, err
	}
	return s.rescue(ctx)
}

// at names both the worktree and the git folder, so that git neither searches above dir nor obeys core.worktree or core.bare.
func at(dir, gitDir string) git.Runner {
	return worktree.Configured(git.Runner{Dir: dir, Env: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + dir}})
}

// saver is one call to Save.
type saver struct {
	guestapi.SaveRequest
	url, temp, gitDir string
	// own sees the agent's objects. repo also sees those of checkpoints, and adds to them.
	own, repo git.Runner
	// note is what is known to be wrong before the scan starts.
	note string
}

func (s saver) save(ctx context.Context) (reply guestapi.SaveReply, err error) {
	found, err := s.survey(ctx)
	if err != nil {
		return reply, err
	}
	if err := s.keepPrevious(ctx, &found); err != nil {
		return reply, err
	}
	if s.Large {
		return s.saveLarge(ctx, found)
	}
	stamp := s.stamp(found)
	if moves, _ := s.readMoves(); len(moves) == 0 && stamp.ledTo(s.Previous) {
		return guestapi.SaveReply{Saved: s.Previous, Dropped: s.Dropped}, nil
	}
	plan, err := s.plan(ctx, found)
	if err != nil {
		return reply, err
	}
	reply = guestapi.SaveReply{Saved: plan.saved, Waiting: plan.large.waiting}
	switch {
	case reply.Digest == "":
	case reply.Digest == s.Previous.Digest && s.Previous.Commit != "":
		reply.Commit = s.Previous.Commit
	default:
		if reply.Commit, err = plan.commit(ctx, s.repo); err != nil {
			return reply, err
		}
		if err := s.push(ctx, reply.Commit, s.Ref); err != nil {
			return reply, err
		}
		reply.About = s.about(ctx, found.scans[0])
	}
	reply.Dropped = s.findDropped(ctx, found, plan, reply.Saved)
	if plan.large.note == "" {
		stamp.record(reply.Saved)
	}
	if s.Tidy && reply.Commit != s.Previous.Commit {
		// The supervisor may fail to record the new checkpoint, and then asks again with the old one.
		needed := []string{reply.Commit, s.Previous.Commit}
		for _, dropped := range reply.Dropped[max(0, len(reply.Dropped)-maxRechecked):] {
			needed = append(needed, dropped.Commit)
		}
		s.tidy(ctx, needed)
	}
	return reply, nil
}

// about describes a checkpoint in a line, by its last commit and its changed files.
func (s saver) about(ctx context.Context, checkout scan) string {
	var facts []string
	if checkout.head != "" && checkout.head != s.start() {
		message, _ := readMessage(ctx, s.repo, checkout.head)
		subject, _, _ := strings.Cut(message, "\n")
		facts = append(facts, fmt.Sprintf("at %.60q", subject))
	}
	paths := slices.Clone(checkout.files)
	for _, entry := range slices.Concat(checkout.staged, checkout.removed) {
		paths = append(paths, entry.Path)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if len(paths) > 0 {
		facts = append(facts, "changed "+nameFiles(paths[0], len(paths)))
	}
	return strings.Join(facts, ", ")
}

// push returns errPush if the forge is at fault, and another error if the repository is damaged.
func (s saver) push(ctx context.Context, commit, ref string) error {
	// Git makes no delta of a file above this size.
	err := push(ctx, worktree.Configured(s.repo, "core.bigFileThreshold=48m",
		"pack.windowMemory=128m", "pack.threads=1", "pack.compression=1"), s.url, commit, ref)
	if err == nil {
		return nil
	}
	if _, damage := s.repo.Feed(ctx, revisions([]string{commit}, s.known(ctx)), "rev-list", "--objects", "--verify-objects", "--quiet", "--stdin"); damage != nil {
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
	known, _ := existing(ctx, s.repo, s.InForge)
	return known
}

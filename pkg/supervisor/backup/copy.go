package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"forge/pkg/gateway"
	"forge/pkg/git/gitwire"
	"forge/pkg/git/lfs"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

const (
	// small is the size below which work is written whole each time.
	small = units.MiB
	// maxPacks bounds a restore, in which each pack takes the room of the whole files that it changes.
	maxPacks = 16
)

// isOutside reports whether a ref is a base that forge has fetched from a PR on GitHub.
func isOutside(ref string) bool {
	return model.Branch{Local: strings.TrimPrefix(ref, gitwire.BranchPrefix)}.IsOutside()
}

// copier brings the backup of one repository up to date.
type copier struct {
	backup *Backup
	repo   repository
	// records are the repository's sessions, and refs what it holds.
	records []model.Session
	refs    map[string]string
	// carriers are the names of the refs that hold git-lfs content or a picture.
	carriers []string
	// users are commits that are known to be the user's. It is nil until a session needs them.
	users []string
	// userTips are those of the user's branches.
	userTips []string
}

// copyRepository reports whether a branch has moved, which the database also records.
func (b *Backup) copyRepository(ctx context.Context, slug string) (moved bool, err error) {
	c := copier{backup: b, repo: repository{b.volume, slug}}
	// The records come first, because a commit is recorded only once it has its ref.
	if c.records, err = b.sessionsOf(slug); err != nil {
		return false, err
	}
	var head string
	if c.refs, head, err = c.repo.refs(ctx); err != nil {
		return false, err
	}
	c.carriers = slices.DeleteFunc(slices.Collect(maps.Keys(c.refs)), func(name string) bool {
		return lfs.CarriedBy(name) == "" && !strings.HasPrefix(name, gitea.PicturesPrefix)
	})
	branches := maps.Clone(c.refs)
	maps.DeleteFunc(branches, func(name, _ string) bool { return !strings.HasPrefix(name, gitwire.BranchPrefix) })
	listed := fmt.Sprint(branches)
	moved, b.branches[slug] = b.branches[slug] != listed, listed

	work := map[string]map[string]string{}
	for _, record := range c.records {
		if work[record.Name], err = c.refsOf(record); err != nil {
			return moved, err
		}
		for name := range work[record.Name] {
			delete(branches, name)
		}
	}
	for name, tip := range branches {
		if !isOutside(name) {
			c.userTips = append(c.userTips, tip)
		}
	}
	failures := c.copyBranches(branches, head)
	for _, record := range c.records {
		if err := c.copySession(ctx, record, work[record.Name]); err != nil {
			failures = errors.Join(failures, fmt.Errorf("session %s: %w", record.Name, err))
		}
	}
	return moved, errors.Join(failures, c.dropRemoved(work))
}

// sessionsOf returns a repository's sessions, oldest first.
func (b *Backup) sessionsOf(slug string) ([]model.Session, error) {
	records, err := b.store.SessionsIn(slug)
	return slices.DeleteFunc(records, func(record model.Session) bool { return record.State == model.Starting }), err
}

// refsOf returns a session's branches, git-lfs content and pictures, and its PRs' heads as they are and as they were last decided on.
func (c *copier) refsOf(record model.Session) (map[string]string, error) {
	repo, err := c.backup.store.RepositoryByID(record.RepositoryID)
	if err != nil {
		return nil, err
	}
	branches, err := repo.Branches(record.Name)
	if err != nil {
		return nil, err
	}
	numbers, err := repo.Items(record.Name)
	refs := map[string]string{}
	for _, branch := range branches {
		refs[gitwire.BranchPrefix+branch.Name] = c.refs[gitwire.BranchPrefix+branch.Name]
	}
	// The user's repository lacks the head of a PR that forge did not make, and GitHub's may be force-pushed.
	if base := gitwire.BranchPrefix + record.Base; isOutside(base) {
		refs[base] = c.refs[base]
	}
	for _, number := range numbers {
		refs[gitea.PullRef(number)] = c.refs[gitea.PullRef(number)]
		refs[gitea.DecidedRef(number)] = c.refs[gitea.DecidedRef(number)]
	}
	for _, name := range c.carriers {
		if strings.HasPrefix(name, gateway.CheckpointPrefix(record.Name)) || strings.HasPrefix(name, gitea.PicturesOf(record.Name)) {
			refs[name] = c.refs[name]
		}
	}
	maps.DeleteFunc(refs, func(_, id string) bool { return id == "" })
	return refs, err
}

// copyBranches also keeps a branch that the forge lacks. The user's are never deleted, so it is still to be restored.
func (c *copier) copyBranches(branches map[string]string, head string) error {
	file := c.backup.repositoryPath(c.repo.slug, branchesFile)
	saved, _ := readJSON[userBranches](file)
	next := userBranches{Refs: map[string]string{}, Head: cmp.Or(head, saved.Head)}
	maps.Copy(next.Refs, saved.Refs)
	maps.Copy(next.Refs, branches)
	return writeJSON(file, next)
}

// dropRemoved deletes the backups of sessions that have neither a record nor anything in the forge.
func (c *copier) dropRemoved(recorded map[string]map[string]string) error {
	var failures error
	for _, folder := range c.backup.sessionPaths(c.repo.slug) {
		old, err := readManifest(folder)
		if err != nil || recorded[old.Session] != nil || isWaiting(folder) {
			continue
		}
		// A PR's heads, base and pictures stay in the forge when its session is removed.
		inForge := func(name string) bool {
			return c.refs[name] != "" && !isOutside(name) && !strings.HasPrefix(name, "refs/pull/") &&
				!strings.HasPrefix(name, gitea.DecidedPrefix) && !strings.HasPrefix(name, gitea.PicturesPrefix)
		}
		if !slices.ContainsFunc(slices.Collect(maps.Keys(old.Refs)), inForge) {
			failures = errors.Join(failures, os.RemoveAll(folder))
		}
	}
	return failures
}

func (c *copier) copySession(ctx context.Context, record model.Session, refs map[string]string) error {
	folder := c.backup.sessionPath(c.repo.slug, record.Name)
	if isWaiting(folder) {
		return nil
	}
	// One that cannot be read is written afresh.
	old, _ := readManifest(folder)
	for _, commit := range record.Irreplaceable() {
		if name := c.checkpointRef(record.Name, commit, old.Refs); name != "" {
			refs[name] = commit
		}
	}
	if len(refs) == 0 {
		return os.RemoveAll(folder)
	}
	next := old
	next.Version, next.Session, next.Refs = format, record.Name, refs
	next.Checkpoint, next.Conversation = record.Checkpoint, record.Conversation
	sizes, intact := packSizes(folder, old.Packs)
	ended := record.State != model.Running
	if !intact || !slices.Equal(old.tips(), next.tips()) || (ended && len(old.Packs) > 1) {
		if ended || !intact {
			sizes = nil
		}
		if err := c.writePack(ctx, folder, record, old, &next, sizes); err != nil {
			return err
		}
	}
	if err := writeJSON(filepath.Join(folder, manifestFile), next); err != nil {
		return err
	}
	return removeFiles(folder, func(name string) bool { return name != manifestFile && !slices.Contains(next.Packs, name) })
}

// checkpointRef returns the newest of a session's refs that is at commit. If that has just been deleted, the backup's stays.
func (c *copier) checkpointRef(session, commit string, saved map[string]string) string {
	prefix := gateway.CheckpointPrefix(session)
	for _, refs := range []map[string]string{c.refs, saved} {
		newest := ""
		for name, id := range refs {
			if id == commit && strings.HasPrefix(name, prefix) {
				newest = max(newest, name)
			}
		}
		if newest != "" {
			return newest
		}
	}
	return ""
}

func packSizes(folder string, packs []string) (sizes []int64, intact bool) {
	for _, pack := range packs {
		info, err := os.Stat(filepath.Join(folder, pack))
		if err != nil {
			return nil, false
		}
		sizes = append(sizes, info.Size())
	}
	return sizes, true
}

// extends decides whether work of a size is added to packs as a change, or written whole in their place.
// So the packs stay within a few times the work, and a small change to a large file is seldom paid for in full.
func extends(packs []int64, size, peak int64) bool {
	if len(packs) == 0 || len(packs) >= maxPacks || size < small || size < peak/2 {
		return false
	}
	var added int64
	for _, pack := range packs[1:] {
		added += pack
	}
	return added < packs[0]
}

// writePack stores what next's refs reach, and enters it in next. sizes are those of the packs that it may add to.
func (c *copier) writePack(
	ctx context.Context, folder string, record model.Session, old manifest, next *manifest, sizes []int64,
) (err error) {
	if next.Bases, err = c.bases(ctx, record, next.tips()); err != nil {
		return err
	}
	revisions := slices.Concat(next.tips(), not(next.Bases))
	size, err := c.repo.size(ctx, revisions)
	if err != nil {
		return err
	}
	pack := "git pack-objects --revs --stdout --quiet --delta-base-offset --no-use-bitmap-index"
	if extends(sizes, size, old.Peak) && slices.Equal(old.Bases, next.Bases) {
		// A superseded checkpoint may have left the forge already.
		held, err := c.repo.lines(ctx, old.tips(), "git rev-list --no-walk --ignore-missing --stdin")
		if err != nil {
			return err
		}
		// One checkpoint does not descend from the last. --shallow lets its files be changes to the last one's anyway.
		revisions, pack = append(revisions, not(held)...), pack+" --thin --shallow"
	} else {
		next.Packs, next.Peak = nil, 0
	}
	name := strings.ToLower(rand.Text()[:10]) + ".pack"
	next.Packs, next.Peak = append(slices.Clip(next.Packs), name), max(next.Peak, size)
	return write(filepath.Join(folder, name), func(w io.Writer) error { return c.repo.stream(ctx, revisions, w, pack) })
}

// bases returns the user's commits where the work at tips begins.
func (c *copier) bases(ctx context.Context, record model.Session, tips []string) ([]string, error) {
	users, err := c.usersCommits(ctx)
	if err != nil {
		return nil, err
	}
	began := []string{record.Commit}
	if record.Reviews != 0 {
		// A reviewer begins from the agent's commit, which a later push can leave in no backup.
		began = c.userTips
	} else if isOutside(record.Base) {
		if began, err = c.forkOf(ctx, record.Commit); err != nil {
			return nil, err
		}
	}
	revisions := slices.Concat(tips, not(users), not(began))
	lines, err := c.repo.lines(ctx, revisions, "git rev-list --ignore-missing --boundary --stdin")
	if err != nil {
		return nil, err
	}
	var bases []string
	own := map[string]bool{}
	for _, line := range lines {
		if id, isBoundary := strings.CutPrefix(line, "-"); isBoundary {
			bases = append(bases, id)
		} else {
			own[line] = true
		}
	}
	// A branch may point at a commit of the user's.
	bases = append(bases, slices.DeleteFunc(slices.Clone(tips), func(tip string) bool { return own[tip] })...)
	return slices.Compact(slices.Sorted(slices.Values(bases))), nil
}

// forkOf returns the commits where the history of another leaves the user's branches.
func (c *copier) forkOf(ctx context.Context, commit string) (fork []string, err error) {
	lines, err := c.repo.lines(ctx, append(not(c.userTips), commit), "git rev-list --ignore-missing --boundary --stdin")
	if len(lines) == 0 {
		return []string{commit}, err
	}
	for _, line := range lines {
		if id, isBoundary := strings.CutPrefix(line, "-"); isBoundary {
			fork = append(fork, id)
		}
	}
	return fork, err
}

// usersCommits returns the commits that sessions began from, and that are on the user's branches. The branches' tips
// would not do, as a PR can be merged in the forge's page. Nor would every session's, as a reviewer begins from a PR.
func (c *copier) usersCommits(ctx context.Context) ([]string, error) {
	if c.users != nil {
		return c.users, nil
	}
	began := map[string]bool{}
	for _, record := range c.records {
		if record.Reviews == 0 {
			began[record.Commit] = true
		}
	}
	revisions := slices.AppendSeq(not(c.userTips), maps.Keys(began))
	elsewhere, err := c.repo.lines(ctx, revisions, "git rev-list --ignore-missing --stdin")
	if err != nil {
		return nil, err
	}
	for _, commit := range elsewhere {
		delete(began, commit)
	}
	c.users = slices.AppendSeq([]string{}, maps.Keys(began))
	return c.users, nil
}

// size adds up the objects that revisions reach, before compression.
func (r repository) size(ctx context.Context, revisions []string) (int64, error) {
	lines, err := r.lines(ctx, revisions,
		"git rev-list --objects --no-object-names --stdin | git cat-file --batch-check='%(objectsize)'")
	var total int64
	for _, line := range lines {
		size, _ := strconv.ParseInt(line, 10, 64)
		total += size
	}
	return total, err
}

package backup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/config/privatefile"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
)

// Restoration says how one repository is restored.
type Restoration struct {
	Repository gitea.Record
	// Ask returns the answer of the user's repository. It is read to its end.
	Ask func(ctx context.Context, lost api.LostCommit) (io.Reader, error)
	// Amend changes a session's record.
	Amend func(session string, change func(*model.Session)) error
	// Finish runs once the commits are back, before anything else may use the repository.
	// It returns the repository's PRs and issues.
	Finish func(ctx context.Context) ([]model.Item, error)
}

// Report is what came of a restoration.
type Report struct {
	// Whole says that the repository was lost until now.
	Whole bool
	// Restored are the sessions whose work is back. Behind are those whose newest saved state was not in the backup yet.
	Restored, Behind []string
	Waiting          []Waiting
}

// Waiting is a session that could not be restored. Each restoration of its repository tries again.
type Waiting struct {
	Session, Folder string
	// Commit is the user's commit that it lacks. Failure is set if something else is wrong.
	Commit  string
	Failure error
}

// HasWaiting reports whether one of a repository's sessions could not be restored.
func (b *Backup) HasWaiting(slug string) bool {
	return slices.ContainsFunc(b.sessionPaths(slug), isWaiting)
}

// SetAside gives up on restoring a repository that the backup's database lacks, and returns where its files now are.
func (b *Backup) SetAside(slug string) (string, error) {
	folder := b.path(fmt.Sprintf("incomplete-%s-%d", slug, time.Now().Unix()))
	return folder, os.Rename(b.repositoryPath(slug), folder)
}

// restorer is one restoration.
type restorer struct {
	Restoration
	backup   *Backup
	repo     repository
	records  []model.Session
	standIns map[string]string
	// found says of each commit that has been looked for whether the forge has it. haves are those that it has.
	found  map[string]bool
	haves  []string
	report Report
}

// Restore puts a lost repository's commits back, or else tries again for its waiting sessions.
// It moves no ref that exists, so it can be repeated after a crash.
func (b *Backup) Restore(ctx context.Context, how Restoration) (Report, error) {
	if err := b.restoring.Acquire(ctx, 1); err != nil {
		return Report{}, err
	}
	defer b.restoring.Release(1)
	slug := how.Repository.Slug
	r := restorer{Restoration: how, backup: b, repo: repository{b.volume, slug}, found: map[string]bool{}}
	lost := b.Lost(slug)
	r.report.Whole = lost
	if err := r.readState(); err != nil {
		return Report{}, err
	}
	if lost {
		// The branches come first, because most of the other commits are then there.
		if err := r.restoreBranches(ctx); err != nil {
			return Report{}, err
		}
	}
	var restored []string
	for _, folder := range b.sessionPaths(slug) {
		if !lost && !isWaiting(folder) {
			continue
		}
		done, err := r.restoreSession(ctx, folder)
		if err != nil {
			return Report{}, err
		}
		if done {
			restored = append(restored, folder)
		}
	}
	if !lost && len(restored) == 0 {
		return r.report, nil
	}
	if err := r.finish(ctx, lost, restored); err != nil {
		return Report{}, err
	}
	b.Pushed(slug)
	return r.report, nil
}

func (r *restorer) readState() (err error) {
	if r.standIns, err = r.Repository.StandIns(); err != nil {
		return err
	}
	r.records, err = r.backup.sessionsOf(r.repo.slug)
	r.records = slices.DeleteFunc(r.records, func(s model.Session) bool { return s.RepositoryID != r.Repository.ID })
	return err
}

// finish removes the marks last. Until then, the backup is not touched and the next command begins again.
func (r *restorer) finish(ctx context.Context, lost bool, restored []string) error {
	if !lost {
		if err := r.restoreBranches(ctx); err != nil {
			return err
		}
	}
	refs, _, err := r.repo.refs(ctx)
	if err != nil {
		return err
	}
	for _, record := range r.records {
		folder := r.backup.sessionPath(r.repo.slug, record.Name)
		if slices.Contains(restored, folder) || (lost && !isWaiting(folder)) {
			if err := r.reconcile(ctx, record, folder, refs); err != nil {
				return err
			}
		}
	}
	items, err := r.Finish(ctx)
	if err != nil {
		return err
	}
	if err := r.alignPulls(ctx, items, refs); err != nil {
		return err
	}
	for _, folder := range restored {
		if err := os.RemoveAll(filepath.Join(folder, waitingFile)); err != nil {
			return err
		}
	}
	return os.RemoveAll(r.backup.repositoryPath(r.repo.slug, lostFile))
}

// restoreBranches puts each of the user's branches where it was, or else at the newest commit that a session began from.
func (r *restorer) restoreBranches(ctx context.Context) error {
	// Without the file, the sessions still name their bases.
	saved, _ := readJSON[userBranches](r.backup.repositoryPath(r.repo.slug, branchesFile))
	candidates := map[string][]string{}
	for name, tip := range saved.Refs {
		candidates[name] = []string{tip}
	}
	for _, record := range slices.Backward(r.records) {
		if name := gitwire.BranchPrefix + record.Base; record.Reviews == 0 {
			candidates[name] = append(candidates[name], record.Commit)
		}
	}
	refs := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(candidates)) {
		for _, commit := range candidates[name] {
			found, err := r.fetch(ctx, commit)
			if err != nil {
				return err
			}
			if found {
				refs[name] = commit
				break
			}
		}
	}
	if err := r.repo.createRefs(ctx, refs); err != nil || saved.Head == "" {
		return err
	}
	return r.repo.script(ctx, nil, io.Discard, `git symbolic-ref HEAD "$1"`, saved.Head)
}

// restoreSession reports whether the session's refs are back. If they cannot be, it marks the session as waiting.
func (r *restorer) restoreSession(ctx context.Context, folder string) (bool, error) {
	waiting := Waiting{Session: sessionAt(folder), Folder: folder}
	saved, err := readManifest(folder)
	if err == nil && saved.Version == 0 {
		return false, nil // Its first copy was cut short.
	}
	if err != nil {
		waiting.Failure = err
	} else if waiting.Commit, err = r.firstMissing(ctx, saved.Bases); err != nil {
		return false, err
	} else if waiting.Commit == "" {
		waiting.Failure = r.unpack(ctx, folder, saved)
	}
	if waiting.Commit == "" && waiting.Failure == nil {
		r.report.Restored = append(r.report.Restored, saved.Session)
		return true, nil
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	r.report.Waiting = append(r.report.Waiting, waiting)
	return false, privatefile.Write(filepath.Join(folder, waitingFile), strings.NewReader(""))
}

func sessionAt(folder string) string {
	name := filepath.Base(folder)
	return name[:max(strings.LastIndexByte(name, '-'), 0)]
}

// firstMissing returns the first of commits that cannot be had, as the user knows it, or "".
func (r *restorer) firstMissing(ctx context.Context, commits []string) (string, error) {
	for _, commit := range commits {
		found, err := r.fetch(ctx, commit)
		if err != nil || !found {
			return cmp.Or(r.standIns[commit], commit), err
		}
	}
	return "", nil
}

func (r *restorer) unpack(ctx context.Context, folder string, saved manifest) error {
	for _, pack := range saved.Packs {
		err := feed(filepath.Join(folder, pack), func(content io.Reader, size string) error {
			return r.repo.script(ctx, content, io.Discard, `head -c "$1" | git index-pack --stdin --fix-thin`, size)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", pack, err)
		}
	}
	revisions := slices.Concat(saved.tips(), not(saved.Bases))
	if err := r.repo.stream(ctx, revisions, io.Discard, "git rev-list --objects --quiet --stdin"); err != nil {
		return err
	}
	return r.repo.createRefs(ctx, saved.Refs)
}

// fetch reports whether the forge has a commit with its history, after asking the user's repository if need be.
func (r *restorer) fetch(ctx context.Context, commit string) (bool, error) {
	if found, known := r.found[commit]; known || !gitwire.IsID(commit) {
		return found, nil
	}
	found, err := r.repo.keepCommit(ctx, commit)
	if err == nil && !found {
		found, err = r.receive(ctx, commit)
	}
	if err != nil {
		return false, err
	}
	r.found[commit] = found
	if found {
		r.haves = append(r.haves, commit)
	}
	return found, nil
}

func (r *restorer) receive(ctx context.Context, commit string) (bool, error) {
	original, isStandIn := r.standIns[commit]
	answer, err := r.Ask(ctx, api.LostCommit{ID: commit, StandIn: isStandIn, Original: original, Haves: r.haves})
	if err != nil {
		return false, err
	}
	pack := bufio.NewReader(answer)
	if _, err := pack.Peek(1); errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := r.repo.script(ctx, pack, io.Discard, "git index-pack --stdin --fix-thin"); err != nil {
		return false, fmt.Errorf("the forge did not take your commit %s: %w", commit, err)
	}
	if _, err := io.Copy(io.Discard, pack); err != nil {
		return false, err
	}
	return r.repo.keepCommit(ctx, commit)
}

// reconcile makes sure of the commit that a session began from. If its record names saved work that the backup had
// not got yet, the record goes back to what the backup has, or a running session would take that work for saved.
func (r *restorer) reconcile(ctx context.Context, record model.Session, folder string, refs map[string]string) error {
	if _, err := r.fetch(ctx, record.Commit); err != nil {
		return err
	}
	// A session with no backup goes back to nothing.
	saved, _ := readManifest(folder)
	tips := slices.Collect(maps.Values(refs))
	behind := func(commit string) bool { return commit != "" && !slices.Contains(tips, commit) }
	unpushed := func(branch string) bool { return refs[gitwire.BranchPrefix+branch] == "" }
	lostWork := behind(record.Checkpoint.Commit)
	if head := record.Checkpoint.Head; record.Checkpoint.Commit == "" && behind(head) && head != record.Commit {
		found, err := r.fetch(ctx, head)
		if err != nil {
			return err
		}
		lostWork = !found
	}
	if !lostWork && !slices.ContainsFunc(record.Irreplaceable(), behind) && !slices.ContainsFunc(record.Pushed, unpushed) {
		return nil
	}
	r.report.Behind = append(r.report.Behind, record.Name)
	return r.Amend(record.Name, func(record *model.Session) {
		if lostWork {
			record.Checkpoint = saved.Checkpoint
		}
		if behind(record.Conversation) {
			record.Conversation = saved.Conversation
		}
		if record.BeforeCrash != nil && behind(record.BeforeCrash.Commit) {
			record.BeforeCrash = new(record.Checkpoint)
		}
		record.Dropped = slices.DeleteFunc(slices.Clone(record.Dropped), func(d model.Dropped) bool { return behind(d.Commit) })
		record.Pushed = slices.DeleteFunc(slices.Clone(record.Pushed), unpushed)
	})
}

// alignPulls moves the ref of each open PR to its branch. Gitea does that a moment after a push, which the backup may have missed.
func (r *restorer) alignPulls(ctx context.Context, items []model.Item, refs map[string]string) error {
	var updates []string
	for _, item := range items {
		tip := refs[gitwire.BranchPrefix+item.Head]
		if item.Kind == model.PullRequest && item.State == model.Open && tip != "" {
			updates = append(updates, "update "+gitea.PullRef(item.Number)+" "+tip)
		}
	}
	return r.repo.stream(ctx, updates, io.Discard, "git update-ref --stdin")
}

// createRefs makes those of refs that do not exist.
func (r repository) createRefs(ctx context.Context, refs map[string]string) error {
	present, _, err := r.refs(ctx)
	if err != nil {
		return err
	}
	var updates []string
	for name, id := range refs {
		if present[name] == "" {
			updates = append(updates, "create "+name+" "+id)
		}
	}
	return r.stream(ctx, updates, io.Discard, "git update-ref --stdin")
}

// keepCommit reports whether a commit is here with its history. If it is on no ref it gets one, so that it is not collected.
func (r repository) keepCommit(ctx context.Context, commit string) (bool, error) {
	err := r.script(ctx, nil, io.Discard, `git rev-list --objects --quiet "$1" --not --all || exit 3
		[ -z "$(git rev-list -1 "$1" --not --all)" ] || git update-ref "refs/restored/$1" "$1"`, commit)
	if exited(err, 3) {
		return false, nil
	}
	return err == nil, err
}

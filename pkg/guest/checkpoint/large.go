package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/worktree"
)

const (
	// largeSize is where a file begins to be read on its own, and only when it has changed.
	largeSize = 1 << 20
	// inlineBytes is how much of such files one checkpoint reads. The rest is pushed beside the checkpoints.
	inlineBytes = 48 << 20
	// batchBytes bounds one such push, unless it has a single file. maxFile stays below the gateway's limit for a push.
	batchBytes = 1 << 30
	maxFile    = 2<<30 - 16<<20
	// resaveRate, in bytes a second, spaces the copies of a file that keeps changing.
	resaveRate = 256 << 10
)

// largeFile is a loose file that is large or busy.
type largeFile struct {
	scan scan
	path string
	info os.FileInfo
	// last is the newest copy. Its ID is empty if there is none.
	last memo
}

func (f largeFile) location() string { return filepath.Join(f.scan.git.Dir, f.path) }
func (f largeFile) current() bool    { return f.last.ID != "" && f.last.Stamp == fileStamp(f.info) }

func (s saver) due(f largeFile) bool {
	return s.Urgent || time.Since(f.last.At) >= time.Duration(f.info.Size()/resaveRate)*time.Second
}

// splitFiles sets apart a scan's large files, smallest first. withBusy adds all that have just changed.
func (s saver) splitFiles(ctx context.Context, scanned scan, withBusy bool) (small []string, large []largeFile) {
	for _, path := range scanned.files {
		file := largeFile{scan: scanned, path: path}
		info, err := os.Lstat(file.location())
		apart := err == nil && info.Mode().IsRegular() && (info.Size() > largeSize || withBusy && time.Since(changeTime(info)) < trustedAge)
		if !apart || worktree.Probe(file.location()) != nil {
			small = append(small, path)
			continue
		}
		file.info, file.last = info, readJSON[memo](s.memoPath(file.location()))
		large = append(large, file)
	}
	slices.SortStableFunc(large, func(a, b largeFile) int { return cmp.Compare(a.info.Size(), b.info.Size()) })
	s.forgetMissing(ctx, large)
	return small, large
}

// forgetMissing forgets each copy that was among the agent's objects, and that the agent's git has since pruned.
func (s saver) forgetMissing(ctx context.Context, files []largeFile) {
	var ids []string
	for _, file := range files {
		ids = append(ids, file.last.ID)
	}
	if cmp.Or(ids...) == "" {
		return
	}
	answers, err := s.repo.Feed(ctx, revisions(ids, nil), "cat-file", "--batch-check")
	for i, file := range files {
		if err != nil || strings.Contains(answers, file.last.ID+" missing") {
			files[i].last = memo{}
		}
	}
}

// backlog counts the bytes of large files that one checkpoint has read, and the files that it has left for later.
type backlog struct {
	read    int64
	waiting int
	// note and warning each name the first file that calls for one.
	note, warning string
}

// largeEntries returns what a checkpoint holds of files. One that it has no time for keeps its last copy.
func (s saver) largeEntries(ctx context.Context, files []largeFile, log *backlog) (entries []worktree.Entry) {
	for _, file := range files {
		size := file.info.Size()
		switch {
		case file.current():
		case size > maxFile:
			log.warning = cmp.Or(log.warning, fmt.Sprintf("%.200q is too large to save. Delete it, or have git ignore it", file.path))
		case !s.due(file):
			log.note = cmp.Or(log.note, fmt.Sprintf("%.200q keeps changing, so it is saved less often than the rest", file.path))
		case log.read+size <= inlineBytes && s.copyInline(ctx, &file, log):
		default:
			log.waiting++
			log.note = cmp.Or(log.note, fmt.Sprintf("%.200q is large, and is being saved after the rest", file.path))
		}
		if file.last.ID != "" {
			entries = append(entries, worktree.Entry{Mode: file.last.Mode, ID: file.last.ID, Path: file.path})
		} else if file.scan.git.Dir == s.Dir {
			entries = append(entries, s.previousEntry(ctx, file.path)...)
		}
	}
	return entries
}

func (s saver) copyInline(ctx context.Context, file *largeFile, log *backlog) bool {
	log.read += file.info.Size()
	copied, err := copyFile(ctx, *file)
	if err != nil {
		return false
	}
	if copied.Stamp == "" {
		log.note = cmp.Or(log.note, fmt.Sprintf("%.200q keeps changing, so its copy may be half written", file.path))
	}
	file.last = copied
	s.writeMemo(copied)
	return true
}

// previousEntry is for a file that came from the last checkpoint, and has not been read since the resume.
func (s saver) previousEntry(ctx context.Context, path string) []worktree.Entry {
	if s.Previous.Commit == "" {
		return nil
	}
	entries, _ := worktree.ListTree(ctx, s.repo, s.Previous.Commit, "--", path)
	return slices.DeleteFunc(entries, func(entry worktree.Entry) bool { return !entry.IsBlob() })
}

// saveLarge pushes a batch of the files that wait. The next checkpoint names them, and has nothing of them to send.
func (s saver) saveLarge(ctx context.Context, found survey) (reply guestapi.SaveReply, err error) {
	var copies []memo
	var entries []worktree.Entry
	var size int64
	for number, scanned := range found.scans {
		_, files := s.splitFiles(ctx, scanned, false)
		for _, file := range files {
			if file.current() || !s.due(file) || file.info.Size() > maxFile || (size > 0 && size+file.info.Size() > batchBytes) {
				continue
			}
			copied, err := copyFile(ctx, file)
			if err != nil {
				continue // It still waits, and the checkpoint names it.
			}
			// With its own path, git sends a file as a delta against the last checkpoint.
			entry := worktree.Entry{Mode: copied.Mode, ID: copied.ID, Path: file.path}
			if number > 0 {
				entry.Path = copied.ID
			}
			copies, entries, size = append(copies, copied), append(entries, entry), size+file.info.Size()
		}
	}
	if len(entries) == 0 {
		return reply, ctx.Err()
	}
	tree, err := s.writeTree(ctx, entries)
	if err != nil {
		return reply, err
	}
	if reply.Commit, err = worktree.Commit(ctx, s.repo, tree, nil, time.Now().Unix(), "Large files, saved by forge"); err != nil {
		return reply, err
	}
	if err := s.push(ctx, reply.Commit, s.Ref); err != nil {
		return reply, err
	}
	for _, copied := range copies {
		s.writeMemo(copied)
	}
	return reply, nil
}

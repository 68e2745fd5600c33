package gitea

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/docker/go-units"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/gitwire"
	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

// These bound what is read to quote the lines of one PR. Past them, only the forge's own excerpts are quoted.
const (
	maxQuotedFile  = 4 * units.MiB
	maxQuotedFiles = 32 * units.MiB
)

// lineFinder finds the code that a PR's comments are about.
//
// The forge keeps an excerpt of the diff with each, but cuts it from the PR as it is then and not as the page showed it.
// And it has none, or one that ends elsewhere, for a line outside a hunk and for the old side of a renamed file.
type lineFinder struct {
	Actor
	pull model.Item
	room int64
	// files are by commit and path, forks by head, and oldPaths by a renamed file's new path.
	files    map[[2]string]string
	forks    map[string]string
	oldPaths map[string]string
	err      error
}

func (a Actor) linesOf(pull model.Item) *lineFinder {
	return &lineFinder{Actor: a, pull: pull, room: maxQuotedFiles, files: map[[2]string]string{}, forks: map[string]string{}}
}

// CheckPending refuses a comment for the actor's pending review if the forge would keep it with other code than its page showed.
// It reads the comment's Path, Side and Line, and its Commit, which is that page's.
func (a Actor) CheckPending(ctx context.Context, number int64, comment guestapi.Remark) error {
	pull, err := a.Item(ctx, number)
	if err != nil {
		return err
	}
	f := a.linesOf(pull)
	lineIn := func(commit string) *string {
		if comment.Side == guestapi.OldSide {
			commit = f.forkOf(ctx, commit)
		}
		return f.line(ctx, commit, comment.Path, comment.Line)
	}
	shown, now := lineIn(comment.Commit), lineIn(pull.HeadID)
	if f.err != nil || shown == nil {
		return f.err
	}
	if !sameLine(shown, now) {
		return problem.New("this line has moved or changed since the commit that this page shows", "Open Files Changed anew, and comment there.")
	}
	reviews, err := a.reviews(ctx, number)
	pending := slices.IndexFunc(reviews, func(review sdk.PullReview) bool { return review.State == sdk.ReviewStatePending })
	if pending < 0 {
		return err
	}
	earlier, _, err := a.api(ctx).ListPullReviewComments(Owner, a.slug, number, reviews[pending].ID)
	for _, p := range a.lineRemarks(&reviews[pending], earlier) {
		// The forge gives all of a review's comments at one number the excerpt of the first.
		_, code := excerptedLine(p.thread.DiffHunk, p.Side, p.Line)
		if p.Path == comment.Path && p.Side == comment.Side && p.Line == comment.Line && code != nil && *code != *shown {
			return problem.New("your review has a comment on the code that had this line's number before", "Submit the review, and then comment here.")
		}
	}
	return err
}

func (a Actor) quoteLines(ctx context.Context, pull model.Item, all []posted) error {
	f := a.linesOf(pull)
	for i, p := range all {
		switch p.Side {
		case guestapi.OldSide:
			all[i].Code = f.oldLine(ctx, p)
		case guestapi.NewSide:
			all[i].Code, all[i].Outdated = f.newLine(ctx, p)
		}
	}
	return f.err
}

func (f *lineFinder) newLine(ctx context.Context, p posted) (code *string, outdated bool) {
	_, excerpted := excerptedLine(p.thread.DiffHunk, p.Side, p.Line)
	now := f.line(ctx, f.pull.HeadID, p.Path, p.Line)
	code = excerpted
	// A review names the commit that its page showed at the end. A comment that waited in it can be about an earlier one.
	if moved := p.review.CommitID != f.pull.HeadID; code == nil || (moved && (!p.waited || sameLine(excerpted, now))) {
		if shown := f.line(ctx, p.review.CommitID, p.Path, p.Line); shown != nil {
			code = shown
		}
	}
	if now == nil {
		return code, code != nil && p.review.CommitID != f.pull.HeadID
	}
	return code, code != nil && *code != *now
}

func sameLine(a, b *string) bool { return a != nil && b != nil && *a == *b }

func (f *lineFinder) oldLine(ctx context.Context, p posted) *string {
	if sign, code := excerptedLine(p.thread.DiffHunk, p.Side, p.Line); sign == '-' {
		return code
	}
	fork := f.forkOf(ctx, p.review.CommitID)
	if code := f.line(ctx, fork, p.Path, p.Line); code != nil || fork == "" {
		return code
	}
	return f.line(ctx, fork, f.oldPath(ctx, p.Path), p.Line)
}

var hunkHeader = pattern.Lazy(`^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@`)

// excerptedLine returns one side's line of a hunk with its sign, or nothing if the hunk does not end there.
func excerptedLine(hunk, side string, line uint64) (sign byte, code *string) {
	header := hunkHeader().FindStringSubmatch(hunk)
	if header == nil {
		return 0, nil
	}
	first, otherSide := header[2], byte('-')
	if side == guestapi.OldSide {
		first, otherSide = header[1], '+'
	}
	next, _ := strconv.ParseUint(first, 10, 64)
	for text := range strings.Lines(hunk) {
		if text[0] != '@' && text[0] != '\\' && text[0] != otherSide {
			next++
		}
	}
	if sign, code = guestapi.LastLine(hunk); sign == otherSide || next != line+1 {
		return 0, nil
	}
	return sign, code
}

// line is nil if the commit has no such line, or if it lies past the limits.
func (f *lineFinder) line(ctx context.Context, commit, path string, number uint64) *string {
	key := [2]string{commit, path}
	if _, read := f.files[key]; !read && f.err == nil && f.room > 0 && gitwire.IsID(commit) {
		var content string
		content, _, f.err = f.File(ctx, commit, path, maxQuotedFile)
		f.room -= int64(len(content))
		f.files[key] = content
	}
	for text := range strings.Lines(f.files[key]) {
		if number--; number == 0 {
			return guestapi.QuotedLine(text)
		}
	}
	return nil
}

// forkOf returns the commit that an earlier head of the PR was compared with, or nothing if that cannot be told.
func (f *lineFinder) forkOf(ctx context.Context, head string) string {
	if head == f.pull.HeadID || !gitwire.IsID(head) {
		return f.pull.MergeBase
	}
	if fork, known := f.forks[head]; known {
		return fork
	}
	earlier := f.pull
	earlier.HeadID = head
	commits, _ := f.Log(ctx, earlier) // A head that was replaced may be gone.
	joins := outsideParents(commits)
	if f.forks[head] = ""; joins[f.pull.MergeBase] {
		f.forks[head] = f.pull.MergeBase
	} else if len(joins) == 1 && len(commits) < guestapi.MaxCommits {
		f.forks[head] = slices.Collect(maps.Keys(joins))[0]
	}
	return f.forks[head]
}

// oldPath returns the name that a file had before the PR renamed it, or nothing.
func (f *lineFinder) oldPath(ctx context.Context, path string) string {
	const maxPages = 20
	if f.oldPaths != nil {
		return f.oldPaths[path]
	}
	f.oldPaths = map[string]string{}
	for page := 1; page <= maxPages; page++ {
		query := fmt.Sprintf("/pulls/%d/files?limit=%d&page=%d", f.pull.Number, pageSize, page)
		files, _ := getJSON[[]sdk.ChangedFile](ctx, f.Actor, query, maxDetailPage) // The comment is worth having without its line.
		for _, file := range files {
			f.oldPaths[file.Filename] = file.PreviousFilename
		}
		if len(files) < pageSize {
			break
		}
	}
	return f.oldPaths[path]
}

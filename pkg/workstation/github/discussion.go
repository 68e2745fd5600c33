package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"forge/pkg/text/ui"
)

const (
	// hunkLines is how much of a thread's hunk is kept. For a new file, GitHub quotes all that comes before the line.
	hunkLines = 12
	// maxPeople bounds the requests for permissions, since anyone can comment on a public repository.
	maxPeople = 200
)

// discussion sorts what people wrote on a pull request.
type discussion struct {
	client   *Client
	repo     Repo
	feedback *Feedback
	// writers has the answer for each login that was looked up.
	writers map[string]bool
	// forbidden is set once GitHub has refused to tell permissions.
	forbidden bool
}

func (c *Client) readDiscussion(ctx context.Context, pull Pull, feedback *Feedback) error {
	threads, err := readList[threadJSON](ctx, c, pull, threadsQuery, "review threads", feedback)
	if err != nil {
		return err
	}
	reviews, err := readList[remarkJSON](ctx, c, pull, reviewsQuery, "reviews", feedback)
	if err != nil {
		return err
	}
	comments, err := readList[remarkJSON](ctx, c, pull, commentsQuery, "comments", feedback)
	if err != nil {
		return err
	}
	d := discussion{client: c, repo: pull.Repo, feedback: feedback, writers: map[string]bool{strings.ToLower(pull.Repo.Owner): true}}
	// A review tells its author's permission even to a login that may not ask for it.
	for _, review := range reviews {
		if review.CanPush && review.byPerson() {
			d.writers[strings.ToLower(review.Author.Login)] = true
		}
	}
	for _, thread := range threads {
		if err := d.addThread(ctx, thread); err != nil {
			return err
		}
	}
	requests, summaries := sortReviews(reviews)
	if feedback.Reviews, err = d.fromWriters(ctx, requests); err != nil {
		return err
	}
	feedback.Comments, err = d.fromWriters(ctx, append(comments, summaries...))
	slices.SortStableFunc(feedback.Comments, func(a, b Comment) int { return a.At.Compare(b.At) })
	return err
}

// sortReviews returns the reviews that still request changes, and those that only say something.
// A request stands until its author approves, or their latest verdict is dismissed.
func sortReviews(reviews []remarkJSON) (requests, summaries []remarkJSON) {
	for _, review := range reviews {
		if review.State == "APPROVED" || review.State == "DISMISSED" {
			requests = slices.DeleteFunc(requests, func(earlier remarkJSON) bool { return earlier.Author == review.Author })
		}
		switch {
		case review.State == "CHANGES_REQUESTED":
			requests = append(requests, review)
		case review.State != "DISMISSED" && strings.TrimSpace(review.Body) != "":
			summaries = append(summaries, review)
		}
	}
	return requests, summaries
}

func (d *discussion) addThread(ctx context.Context, thread threadJSON) error {
	if thread.IsResolved {
		return nil
	}
	remarks := thread.Comments.Nodes
	comments, err := d.fromWriters(ctx, remarks)
	if err != nil || len(comments) == 0 {
		return err
	}
	if thread.Comments.TotalCount > len(remarks) {
		d.feedback.note("Only the first %d comments of a thread on %s were read.", len(remarks), ui.Line(thread.Path))
	}
	hunk := strings.Split(remarks[0].DiffHunk, "\n")
	hunk = hunk[max(0, len(hunk)-hunkLines):]
	for i, line := range hunk {
		hunk[i] = shorten(strings.TrimSuffix(line, "\r"), maxLine)
	}
	d.feedback.Threads = append(d.feedback.Threads, Thread{
		Path: ui.Line(thread.Path), Line: cmp.Or(thread.Line, thread.OriginalLine), Outdated: thread.IsOutdated,
		OldSide: thread.DiffSide == "LEFT", Hunk: ui.Text(strings.Join(hunk, "\n")), Comments: comments,
	})
	return nil
}

// fromWriters keeps what people with write access wrote, and counts the rest.
func (d *discussion) fromWriters(ctx context.Context, remarks []remarkJSON) (kept []Comment, err error) {
	for _, remark := range remarks {
		// A login sees its own review before it is sent.
		if remark.State == "PENDING" || remark.IsMinimized {
			continue
		}
		counts, err := d.mayWrite(ctx, remark)
		if err != nil {
			return nil, err
		}
		if !counts {
			d.feedback.LeftOut++
			continue
		}
		comment := Comment{Author: ui.Line(remark.Author.Login), Body: ui.Text(remark.Body), At: remark.PublishedAt}
		if remark.LastEditedAt.After(comment.At) {
			comment.At = remark.LastEditedAt
		}
		kept = append(kept, comment)
	}
	return kept, nil
}

// byPerson is false for an app, whose login here lacks its "[bot]" and so can be that of a person too.
func (r remarkJSON) byPerson() bool { return r.Author.Type == "User" }

type permissionJSON struct {
	// Permission has maintain as write, triage as read, and a custom role as the one that it builds on.
	Permission string `json:"permission"`
}

// mayWrite asks for the real permission. An author's association does not tell it: a member or a collaborator may only read.
func (d *discussion) mayWrite(ctx context.Context, remark remarkJSON) (bool, error) {
	login := strings.ToLower(remark.Author.Login)
	writes, known := d.writers[login]
	switch {
	case !remark.byPerson():
		return false, nil
	case known || d.forbidden:
		return writes, nil
	case len(d.writers) > maxPeople:
		d.feedback.note("The permissions of only %d people were looked up. The others' comments were left out.", maxPeople)
		return false, nil
	}
	path := "repos/" + d.repo.FullName() + "/collaborators/" + url.PathEscape(login) + "/permission"
	got, err := call[permissionJSON](ctx, d.client, request{method: http.MethodGet, path: path, subject: "the collaborators of " + d.repo.String()})
	if errors.Is(err, errForbidden) {
		d.forbidden = true
		d.feedback.note("GitHub does not tell this login who may write to %s. "+
			"Comments count only from its owner, and from those whose reviews show that they may.", d.repo)
	} else if err != nil && !errors.Is(err, ErrNotFound) {
		return false, err
	}
	d.writers[login] = got.Permission == "admin" || got.Permission == "write"
	return d.writers[login], nil
}

package github

import (
	"context"
	"time"
)

// Feedback is what GitHub asks of a pull request's author. Its text is untrusted, and hidden characters in it are spelled out.
// Each list is oldest first, and has comments only from people with write access.
type Feedback struct {
	// Threads are the review threads that are not resolved.
	Threads []Thread
	// Reviews are the summaries of the reviews that still request changes. One may be empty.
	Reviews []Comment
	// Comments are those of the conversation, with the summaries of reviews that comment or approve.
	Comments []Comment
	// LeftOut counts the comments whose authors are not known to have write access.
	LeftOut int

	// Failed are the checks that failed on the head commit, and Running counts those that have not ended.
	Failed  []Check
	Running int

	// Notes are whole sentences that tell the user what could not be read.
	Notes []string
}

// Comment is something that a person wrote.
type Comment struct {
	Author, Body string
	// At is when it was published or last edited, by GitHub's clock, in whole seconds.
	At time.Time
}

// Thread is a discussion of a place in the diff.
type Thread struct {
	Path string
	// Line is zero for a whole file. If the thread is Outdated, it is the line in the commit that was reviewed.
	Line     int
	Outdated bool
	// OldSide says that Line counts in the file as it was before the pull request.
	OldSide bool
	// Hunk is the part of the diff that ends at Line.
	Hunk     string
	Comments []Comment
}

// Check is a check run or a commit status that failed.
type Check struct {
	Name string
	// State is GitHub's word: failure, error, timed_out, action_required or cancelled.
	State string
	URL   string
	// Summary is what the check says of itself.
	Summary string
	// Log is the part that leads up to the error. Only jobs of GitHub Actions have one.
	Log string
}

// ReadFeedback reads the discussion of a pull request, and the checks of its head commit.
func (c *Client) ReadFeedback(ctx context.Context, pull Pull) (Feedback, error) {
	var feedback Feedback
	if err := c.readDiscussion(ctx, pull, &feedback); err != nil {
		return Feedback{}, err
	}
	if err := c.readChecks(ctx, pull, &feedback); err != nil {
		return Feedback{}, err
	}
	return feedback, nil
}

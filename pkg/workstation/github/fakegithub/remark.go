package fakegithub

import (
	"net/http"
	"time"
)

// Remark is a comment, a review if it has a Review state, or a comment on a line if it has a Path.
// One on a line belongs to the review before it. An Author that ends in "[bot]" is an app, and none is a deleted account.
type Remark struct {
	Author, Body string
	// Review is in GitHub's capitals: COMMENTED, CHANGES_REQUESTED, APPROVED, DISMISSED or PENDING.
	Review string
	// At is a minute after the remark before it, if it is zero.
	At, Edited time.Time
	Hidden     bool

	Path string
	Line int
	Hunk string
	// OldSide puts Line on the left of the diff.
	OldSide bool
	// Reply joins the last thread. The first remark of a thread says whether that is Resolved or Outdated.
	Reply, Resolved, Outdated bool
}

// AddComment adds a comment to the conversation, now.
func (s *Server) AddComment(name string, number int, author, body string) error {
	return s.AddRemarks(name, number, Remark{Author: author, Body: body})
}

// AddThread starts a review thread with first, which has a Path, now.
func (s *Server) AddThread(name string, number int, first Remark, replies ...Remark) error {
	// On GitHub each comment on a line comes in a review, if only an empty one.
	remarks := []Remark{{Author: first.Author, Review: "COMMENTED"}, first}
	for _, next := range replies {
		next.Path, next.Line, next.Hunk, next.OldSide, next.Reply = first.Path, first.Line, first.Hunk, first.OldSide, true
		remarks = append(remarks, Remark{Author: next.Author, Review: "COMMENTED"}, next)
	}
	return s.AddRemarks(name, number, remarks...)
}

// AddRemarks adds remarks of any kind. Those that have no time are made now.
func (s *Server) AddRemarks(name string, number int, remarks ...Remark) error {
	return s.ChangeItem(name, number, func(item *Item) {
		for _, remark := range remarks {
			if remark.At.IsZero() {
				remark.At = s.now()
			}
			item.Remarks = append(item.Remarks, remark)
		}
	})
}

// ResolveThreads marks every thread of a pull request as resolved.
func (s *Server) ResolveThreads(name string, number int) error {
	return s.ChangeItem(name, number, func(item *Item) {
		for i := range item.Remarks {
			item.Remarks[i].Resolved = true
		}
	})
}

func (i *Item) remarkTime(index int) time.Time {
	at := i.Remarks[index].At
	if at.IsZero() {
		at = i.Created.Add(time.Duration(index+1) * time.Minute)
	}
	return at.UTC().Truncate(time.Second)
}

type remarkJSON struct {
	ID          int       `json:"id"`
	User        userJSON  `json:"user"`
	Association string    `json:"author_association"`
	Body        string    `json:"body"`
	Created     time.Time `json:"created_at,omitzero"`
	Updated     time.Time `json:"updated_at,omitzero"`
	Submitted   time.Time `json:"submitted_at,omitzero"`
	State       string    `json:"state,omitempty"`
	Review      int       `json:"pull_request_review_id,omitempty"`
	Path        string    `json:"path,omitempty"`
	Line        int       `json:"line,omitempty"`
	Side        string    `json:"side,omitempty"`
	Hunk        string    `json:"diff_hunk,omitempty"`
}

func (r Remark) side() string {
	if r.OldSide {
		return "LEFT"
	}
	return "RIGHT"
}

func listRemarks(belongs func(Remark) bool) func(http.ResponseWriter, *http.Request, *repository) {
	return func(w http.ResponseWriter, r *http.Request, repo *repository) {
		item := lookUp(w, r, repo)
		if item == nil {
			return
		}
		all, review := []remarkJSON{}, 0
		for i, remark := range item.Remarks {
			at := item.remarkTime(i)
			out := remarkJSON{ID: i + 1, User: userJSON{remark.Author}, Association: "NONE", Body: remark.Body}
			out.State, out.Path, out.Line = remark.Review, remark.Path, remark.Line
			if remark.Review != "" {
				out.Submitted, review = at, out.ID
			} else {
				out.Created, out.Updated = at, at
			}
			if remark.Path != "" {
				out.Review, out.Side, out.Hunk = review, remark.side(), remark.Hunk
			}
			if belongs(remark) {
				all = append(all, out)
			}
		}
		reply(w, http.StatusOK, onePage(w, r, all))
	}
}

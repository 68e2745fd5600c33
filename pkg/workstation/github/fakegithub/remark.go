package fakegithub

import (
	"net/http"
	"time"
)

// Remark is a comment, a review if it has a Review state, or a comment on a line if it has a Path.
// One on a line belongs to the review before it. Each is made a minute after the last.
type Remark struct {
	Author, Body string
	Review       string
	Path         string
	Line         int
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
}

func listRemarks(belongs func(Remark) bool) func(http.ResponseWriter, *http.Request, *repository) {
	return func(w http.ResponseWriter, r *http.Request, repo *repository) {
		item := lookUp(w, r, repo)
		if item == nil {
			return
		}
		all, review := []remarkJSON{}, 0
		for i, remark := range item.Remarks {
			at := item.Created.Add(time.Duration(i+1) * time.Minute).UTC().Truncate(time.Second)
			out := remarkJSON{ID: i + 1, User: userJSON{remark.Author}, Association: "NONE", Body: remark.Body}
			out.State, out.Path, out.Line = remark.Review, remark.Path, remark.Line
			if remark.Review != "" {
				out.Submitted, review = at, out.ID
			} else {
				out.Created, out.Updated = at, at
			}
			if remark.Path != "" {
				out.Review = review
			}
			if belongs(remark) {
				all = append(all, out)
			}
		}
		reply(w, http.StatusOK, onePage(w, r, all))
	}
}

package gateway

import (
	"cmp"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// These are the parts of GitHub's replies that go on to a sandbox. A null leaves its field at zero.

type gitHubUser struct {
	Login string `json:"login"`
}

type gitHubBranch struct {
	Ref  string     `json:"ref"`
	SHA  string     `json:"sha"`
	User gitHubUser `json:"user"`
	Repo struct {
		FullName string `json:"full_name"`
	} `json:"repo"`
}

type gitHubItem struct {
	Number    int64         `json:"number"`
	Title     string        `json:"title"`
	Body      string        `json:"body"`
	State     string        `json:"state"`
	URL       string        `json:"html_url"`
	User      gitHubUser    `json:"user"`
	Labels    []model.Label `json:"labels"`
	Assignees []gitHubUser  `json:"assignees"`
	Milestone struct {
		Title string `json:"title"`
	} `json:"milestone"`
	Created time.Time  `json:"created_at"`
	Updated time.Time  `json:"updated_at"`
	Closed  *time.Time `json:"closed_at"`
	// PullRequest is set where a route for issues shows a PR, and Head where a route for PRs does.
	PullRequest *struct{}     `json:"pull_request"`
	Head        *gitHubBranch `json:"head"`

	Base         gitHubBranch `json:"base"`
	Draft        bool         `json:"draft"`
	Merged       *time.Time   `json:"merged_at"`
	MergeCommit  string       `json:"merge_commit_sha"`
	Mergeable    *bool        `json:"mergeable"`
	Additions    int          `json:"additions"`
	Deletions    int          `json:"deletions"`
	ChangedFiles int          `json:"changed_files"`
}

func (i gitHubItem) convert(repo string) guestapi.Item {
	item := guestapi.Item{
		Number: i.Number, Kind: model.Issue, Title: i.Title, Body: i.Body, State: i.State,
		URL: i.URL, Base: i.Base.Ref, IsDraft: i.Draft, Mergeable: i.Mergeable,
		Facts: model.Facts{
			Author: i.User.Login, Labels: i.Labels, Milestone: i.Milestone.Title,
			Created: i.Created, Updated: i.Updated, Closed: i.Closed, Merged: i.Merged,
			BaseID: i.Base.SHA, MergeCommit: i.MergeCommit, Additions: i.Additions, Deletions: i.Deletions, ChangedFiles: i.ChangedFiles,
		},
	}
	for _, user := range i.Assignees {
		item.Assignees = append(item.Assignees, user.Login)
	}
	if i.PullRequest != nil || i.Head != nil {
		item.Kind = model.PullRequest
	}
	if i.Merged != nil {
		item.State = model.Merged
	}
	if i.Head != nil {
		item.Head, item.HeadID = i.Head.Ref, i.Head.SHA
		if !strings.EqualFold(i.Head.Repo.FullName, repo) {
			item.Fork = cmp.Or(i.Head.User.Login, "ghost")
		}
	}
	return item
}

// gitHubRemark is a comment, a review or a comment on a line.
type gitHubRemark struct {
	User        gitHubUser `json:"user"`
	Association string     `json:"author_association"`
	Body        string     `json:"body"`
	URL         string     `json:"html_url"`
	Created     time.Time  `json:"created_at"`
	Updated     time.Time  `json:"updated_at"`

	ID        int64     `json:"id"`
	State     string    `json:"state"`
	Submitted time.Time `json:"submitted_at"`
	Commit    string    `json:"commit_id"`

	Review       int64  `json:"pull_request_review_id"`
	Path         string `json:"path"`
	Line         uint64 `json:"line"`
	OriginalLine uint64 `json:"original_line"`
	Side         string `json:"side"`
	Hunk         string `json:"diff_hunk"`
	Subject      string `json:"subject_type"`
}

func (r gitHubRemark) convert() guestapi.Remark {
	remark := guestapi.Remark{
		Comment: guestapi.Comment{Author: r.User.Login, Body: r.Body}, Association: r.Association, At: cmp.Or(r.Submitted, r.Created),
		Edited: r.Updated.After(r.Created), URL: r.URL, Review: r.State, Commit: r.Commit, Path: r.Path, Line: cmp.Or(r.Line, r.OriginalLine),
	}
	if remark.Line != 0 && r.Subject != "file" {
		remark.Side, remark.Outdated = cmp.Or(r.Side, guestapi.NewSide), r.Line == 0
		_, remark.Code = guestapi.LastLine(r.Hunk)
	}
	return remark
}

// gitHubChecks is a page of either kind of check.
type gitHubChecks struct {
	Statuses []struct {
		Context     string    `json:"context"`
		State       string    `json:"state"`
		Description string    `json:"description"`
		URL         string    `json:"target_url"`
		Created     time.Time `json:"created_at"`
	} `json:"statuses"`
	Runs []struct {
		Name       string    `json:"name"`
		Status     string    `json:"status"`
		Conclusion string    `json:"conclusion"`
		URL        string    `json:"details_url"`
		Started    time.Time `json:"started_at"`
		Completed  time.Time `json:"completed_at"`
		Output     struct {
			Title string `json:"title"`
		} `json:"output"`
	} `json:"check_runs"`
}

func (c gitHubChecks) convert() (checks []guestapi.Check) {
	for _, s := range c.Statuses {
		checks = append(checks, guestapi.Check{Name: s.Context, State: strings.ToUpper(s.State),
			Description: s.Description, URL: s.URL, Started: s.Created})
	}
	for _, r := range c.Runs {
		checks = append(checks, guestapi.Check{
			Name: r.Name, State: strings.ToUpper(cmp.Or(r.Conclusion, r.Status)), Description: r.Output.Title,
			URL: r.URL, Started: r.Started, Completed: r.Completed, IsRun: true,
		})
	}
	return checks
}

package gh

import (
	"cmp"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// issueJSON and pullJSON have the real program's names and shapes, for the fields that can be known here.
type issueJSON struct {
	Assignees []userJSON     `json:"assignees"`
	Author    userJSON       `json:"author"`
	Body      string         `json:"body"`
	Closed    bool           `json:"closed"`
	ClosedAt  *time.Time     `json:"closedAt"`
	Comments  []commentJSON  `json:"comments"`
	CreatedAt time.Time      `json:"createdAt"`
	Labels    []model.Label  `json:"labels"`
	Milestone *milestoneJSON `json:"milestone"`
	Number    int64          `json:"number"`
	State     string         `json:"state"`
	Title     string         `json:"title"`
	UpdatedAt time.Time      `json:"updatedAt"`
	URL       string         `json:"url"`
	// Attachments is no field of the real program's.
	Attachments []model.Attachment `json:"attachments"`
}

type pullJSON struct {
	issueJSON
	Additions           int           `json:"additions"`
	BaseRefName         string        `json:"baseRefName"`
	BaseRefOid          string        `json:"baseRefOid"`
	ChangedFiles        int           `json:"changedFiles"`
	Commits             []commitJSON  `json:"commits"`
	Deletions           int           `json:"deletions"`
	Files               []changedFile `json:"files"`
	HeadRefName         string        `json:"headRefName"`
	HeadRefOid          string        `json:"headRefOid"`
	HeadRepositoryOwner userJSON      `json:"headRepositoryOwner"`
	IsCrossRepository   bool          `json:"isCrossRepository"`
	IsDraft             bool          `json:"isDraft"`
	LatestReviews       []reviewJSON  `json:"latestReviews"`
	MergeCommit         *oidJSON      `json:"mergeCommit"`
	Mergeable           string        `json:"mergeable"`
	MergedAt            *time.Time    `json:"mergedAt"`
	ReviewDecision      string        `json:"reviewDecision"`
	Reviews             []reviewJSON  `json:"reviews"`
	StatusCheckRollup   []rollupJSON  `json:"statusCheckRollup"`
}

type userJSON struct {
	Login string `json:"login"`
}

type milestoneJSON struct {
	Title string `json:"title"`
}

type oidJSON struct {
	OID string `json:"oid"`
}

type commentJSON struct {
	Author              userJSON  `json:"author"`
	AuthorAssociation   string    `json:"authorAssociation"`
	Body                string    `json:"body"`
	CreatedAt           time.Time `json:"createdAt"`
	IncludesCreatedEdit bool      `json:"includesCreatedEdit"`
	URL                 string    `json:"url"`
	// The real program leaves comments on lines to `gh api`, which a sandbox lacks.
	Path       string  `json:"path,omitempty"`
	Line       uint64  `json:"line,omitempty"`
	IsResolved bool    `json:"isResolved,omitempty"`
	Side       string  `json:"side,omitempty"`
	Code       *string `json:"code,omitempty"`
	IsOutdated bool    `json:"isOutdated,omitempty"`

	Attachments []model.Attachment `json:"attachments,omitempty"`
}

type reviewJSON struct {
	Author            userJSON  `json:"author"`
	AuthorAssociation string    `json:"authorAssociation"`
	Body              string    `json:"body"`
	SubmittedAt       time.Time `json:"submittedAt"`
	State             string    `json:"state"`
	Commit            oidJSON   `json:"commit"`

	Attachments []model.Attachment `json:"attachments,omitempty"`
}

type commitJSON struct {
	AuthoredDate    string         `json:"authoredDate"`
	Authors         []model.Author `json:"authors"`
	CommittedDate   string         `json:"committedDate"`
	MessageBody     string         `json:"messageBody"`
	MessageHeadline string         `json:"messageHeadline"`
	OID             string         `json:"oid"`
}

// rollupJSON is a commit status or a check run, which name their fields differently.
type rollupJSON struct {
	Type        string    `json:"__typename"`
	StartedAt   time.Time `json:"startedAt"`
	Context     string    `json:"context,omitempty"`
	State       string    `json:"state,omitempty"`
	TargetURL   string    `json:"targetUrl,omitempty"`
	Name        string    `json:"name,omitempty"`
	Status      string    `json:"status,omitempty"`
	Conclusion  string    `json:"conclusion,omitempty"`
	CompletedAt time.Time `json:"completedAt,omitzero"`
	DetailsURL  string    `json:"detailsUrl,omitempty"`
}

func itemFields(kind model.ItemKind) []string {
	if kind == model.PullRequest {
		return fieldsOf[pullJSON]()
	}
	return fieldsOf[issueJSON]()
}

// parts returns those that the fields need.
func (e *exporter) parts() (parts []guestapi.Part) {
	if e.has("comments", "reviews", "latestReviews", "reviewDecision") {
		parts = append(parts, guestapi.Remarks)
	}
	if e.has("attachments") {
		parts = append(parts, guestapi.Sources)
	}
	if e.has("statusCheckRollup") {
		parts = append(parts, guestapi.Checks)
	}
	if e.has("commits") {
		parts = append(parts, guestapi.Commits)
	}
	if e.has("additions", "deletions", "changedFiles") {
		parts = append(parts, guestapi.Counts)
	}
	return parts
}

// listed exports items that came from a list, which has less than some fields need.
func (e *exporter) listed(s source, items []guestapi.Item) (objects []object, err error) {
	objects = make([]object, len(items))
	for i, item := range items {
		if parts := e.parts(); len(parts) > 0 || e.has("mergeable") {
			if item, err = s.item(item.Number, parts...); err != nil {
				return nil, err
			}
		}
		if objects[i], err = e.item(s, item); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func (e *exporter) item(s source, item guestapi.Item) (object, error) {
	owner, _, _ := strings.Cut(s.name(), "/")
	shown := pullJSON{
		issueJSON: asIssue(item), Additions: item.Additions, Deletions: item.Deletions, ChangedFiles: item.ChangedFiles,
		BaseRefName: item.Base, BaseRefOid: item.BaseID, HeadRefName: item.Head, HeadRefOid: item.HeadID,
		HeadRepositoryOwner: userJSON{cmp.Or(item.Fork, owner)}, IsCrossRepository: item.Fork != "", IsDraft: item.IsDraft, MergedAt: inUTC(item.Merged),
		Commits: each(item.Commits, asCommit), StatusCheckRollup: each(item.Checks, asRollup),
		Reviews: []reviewJSON{}, LatestReviews: each(latestReviews(item), asReview), ReviewDecision: decision(item),
	}
	for _, r := range item.Remarks {
		if r.Review != "" {
			shown.Reviews = append(shown.Reviews, asReview(r))
		}
	}
	if item.State == merged {
		shown.MergeCommit = &oidJSON{item.MergeCommit}
	}
	if e.has("mergeable") {
		shown.Mergeable = s.mergeability(item)
	}
	if e.has("files") {
		text, err := s.diff(item.Number, "diff")
		if err == nil {
			shown.Files, err = splitDiff(text)
		}
		if err != nil {
			return nil, err
		}
	}
	return pick(shown, e.fields), nil
}

func asIssue(item guestapi.Item) issueJSON {
	shown := issueJSON{
		Assignees: each(item.Assignees, func(login string) userJSON { return userJSON{login} }), Author: userJSON{item.Author}, Body: item.Body,
		Closed: item.State != opened, Comments: []commentJSON{}, CreatedAt: item.Created.UTC(), Labels: append([]model.Label{}, item.Labels...),
		Number: item.Number, State: strings.ToUpper(item.State), Title: item.Title, UpdatedAt: item.Updated.UTC(), URL: item.URL,
		Attachments: append([]model.Attachment{}, item.Attachments...),
	}
	if shown.Closed {
		shown.ClosedAt = inUTC(item.Closed)
	}
	if item.Milestone != "" {
		shown.Milestone = &milestoneJSON{item.Milestone}
	}
	for _, r := range item.Remarks {
		if r.Review == "" {
			shown.Comments = append(shown.Comments, commentJSON{userJSON{r.Author},
				r.Association, r.Body, r.At.UTC(), r.Edited, r.URL, r.Path, r.Line, r.Resolved, r.Side, r.Code, r.Outdated, r.Attachments})
		}
	}
	return shown
}

func asReview(r guestapi.Remark) reviewJSON {
	return reviewJSON{userJSON{r.Author}, r.Association, r.Body, r.At.UTC(), r.Review, oidJSON{r.Commit}, r.Attachments}
}

func asCommit(commit guestapi.Commit) commitJSON {
	headline, body, _ := strings.Cut(commit.Detail.Message, "\n")
	author := commit.Detail.Author
	return commitJSON{author.Date, []model.Author{author.Author}, commit.Detail.Committer.Date, strings.TrimSpace(body), headline, commit.ID}
}

func asRollup(check guestapi.Check) rollupJSON {
	if !check.IsRun {
		return rollupJSON{Type: "StatusContext", StartedAt: check.Started.UTC(), Context: check.Name, State: check.State, TargetURL: check.URL}
	}
	run := rollupJSON{Type: "CheckRun", StartedAt: check.Started.UTC(), Name: check.Name, Status: check.State, DetailsURL: check.URL}
	if !check.Completed.IsZero() {
		run.Status, run.Conclusion, run.CompletedAt = "COMPLETED", check.State, check.Completed.UTC()
	}
	return run
}

func inUTC(moment *time.Time) *time.Time {
	if moment == nil {
		return nil
	}
	return new(moment.UTC())
}

package fakegithub

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// list serves both lists, newest first unless direction=asc. It knows the filters state and creator.
func (s *Server) list(w http.ResponseWriter, r *http.Request, repo *repository) {
	query := r.URL.Query()
	items := slices.DeleteFunc(slices.Clone(repo.items), func(item *Item) bool {
		return repo.IssuesDisabled && !item.Pull || !listed(item, query, asPull(r))
	})
	slices.SortStableFunc(items, func(a, b *Item) int { return a.Created.Compare(b.Created) })
	if query.Get("direction") != "asc" {
		slices.Reverse(items)
	}
	out := []itemJSON{}
	for _, item := range onePage(w, r, items) {
		out = append(out, s.render(r, repo, item))
	}
	reply(w, http.StatusOK, out)
}

// onePage returns the entries that a request asks for, and links to the rest.
func onePage[T any](w http.ResponseWriter, r *http.Request, items []T) []T {
	query := r.URL.Query()
	size, page := min(positive(query.Get("per_page"), 30), 100), positive(query.Get("page"), 1)
	if last := (len(items) + size - 1) / size; page < last {
		link := func(page int, relation string) string {
			query.Set("page", strconv.Itoa(page))
			return fmt.Sprintf("<https://%s%s?%s>; rel=%q", r.Host, strings.Split(r.RequestURI, "?")[0], query.Encode(), relation)
		}
		w.Header().Set("Link", link(page+1, "next")+", "+link(last, "last"))
	}
	return items[min((page-1)*size, len(items)):min(page*size, len(items))]
}

func listed(item *Item, query url.Values, pulls bool) bool {
	if state := cmp.Or(query.Get("state"), "open"); state != "all" && state != item.state() {
		return false
	}
	if pulls {
		return item.Pull
	}
	return !query.Has("creator") || strings.EqualFold(query.Get("creator"), item.Author)
}

func positive(text string, fallback int) int {
	if n, err := strconv.ParseInt(text, 10, 32); err == nil && n > 0 {
		return int(n)
	}
	return fallback
}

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

// Check is a commit status on a pull request's head, or with Run a check run. State is in GitHub's lower case.
type Check struct {
	Name, State string
	Run         bool
}

type checkJSON struct {
	Context    string `json:"context,omitempty"`
	State      string `json:"state,omitempty"`
	Name       string `json:"name,omitempty"`
	Status     string `json:"status,omitempty"`
	Conclusion string `json:"conclusion,omitempty"`
	Started    string `json:"started_at,omitempty"`
	Completed  string `json:"completed_at,omitempty"`
}

type checksJSON struct {
	Statuses []checkJSON `json:"statuses,omitempty"`
	Runs     []checkJSON `json:"check_runs,omitempty"`
}

func (s *Server) listChecks(w http.ResponseWriter, r *http.Request, repo *repository) {
	var all checksJSON
	for _, item := range repo.items {
		if len(item.Checks) == 0 || s.repos[strings.ToLower(item.HeadRepo)].tip(item.Head) != r.PathValue("id") {
			continue
		}
		for _, check := range item.Checks {
			run := checkJSON{Name: check.Name, Status: check.State, Started: "2026-01-01T10:00:00Z"}
			if check.State != "queued" && check.State != "in_progress" {
				run.Status, run.Conclusion, run.Completed = "completed", check.State, "2026-01-01T10:01:30Z"
			}
			if check.Run {
				all.Runs = append(all.Runs, run)
			} else {
				all.Statuses = append(all.Statuses, checkJSON{Context: check.Name, State: check.State})
			}
		}
	}
	if strings.HasSuffix(r.Pattern, "/status") {
		reply(w, http.StatusOK, checksJSON{Statuses: onePage(w, r, all.Statuses)})
	} else {
		reply(w, http.StatusOK, checksJSON{Runs: onePage(w, r, all.Runs)})
	}
}

// textFormat returns diff or patch, if a request asks for one in place of JSON.
func textFormat(r *http.Request) (format string, isText bool) {
	format = strings.TrimPrefix(r.Header.Get("Accept"), "application/vnd.github.")
	return format, format == "diff" || format == "patch"
}

// compare runs git on a pull request's base and head, with dots between them.
func (s *Server) compare(repo *repository, item *Item, dots string, args ...string) (string, error) {
	head := s.repos[strings.ToLower(item.HeadRepo)]
	return repo.git(head, append(args, repo.tip(item.Base)+dots+head.tip(item.Head))...)
}

func (s *Server) sendChanges(w http.ResponseWriter, repo *repository, item *Item, format string) {
	dots, args := "...", []string{"diff"}
	if format == "patch" {
		dots, args = "..", []string{"format-patch", "--stdout"}
	}
	text, err := s.compare(repo, item, dots, args...)
	if err != nil {
		fail(w, http.StatusInternalServerError, err.Error())
		return
	}
	_, _ = io.WriteString(w, text+"\n") // #nosec G705 -- a diff, for a test
}

type commitJSON struct {
	SHA    string `json:"sha"`
	Commit struct {
		Message string `json:"message"`
	} `json:"commit"`
}

func (s *Server) listCommits(w http.ResponseWriter, r *http.Request, repo *repository) {
	item := lookUp(w, r, repo)
	if item == nil {
		return
	}
	log, err := s.compare(repo, item, "..", "log", "--reverse", "-z", "--format=%H %B")
	if err != nil {
		fail(w, http.StatusInternalServerError, err.Error())
		return
	}
	commits := []commitJSON{}
	for entry := range strings.FieldsFuncSeq(log, func(r rune) bool { return r == 0 }) {
		var commit commitJSON
		commit.SHA, commit.Commit.Message, _ = strings.Cut(strings.TrimSpace(entry), " ")
		commits = append(commits, commit)
	}
	reply(w, http.StatusOK, onePage(w, r, commits))
}

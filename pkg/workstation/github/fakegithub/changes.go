package fakegithub

import (
	"io"
	"net/http"
	"strings"
)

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

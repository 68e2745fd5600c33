package fakegithub

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// LogHost is where logs are downloaded from. It is a subdomain, because clients are apt to trust those with the token.
const LogHost = "logs.github.com"

// Check is a commit status, or with Run a check run. State is in GitHub's lower case.
type Check struct {
	Name, State string
	Run         bool
	Summary     string
	// Commit is the one that was checked. Without it, the check follows the pull request's head.
	Commit string
	// Log makes a check run a job of GitHub Actions. It is called for each download.
	Log func() io.Reader
}

// AddCheck adds a check to the commit that is now a pull request's head.
func (s *Server) AddCheck(name string, number int, check Check) error {
	return s.withItem(name, number, func(repo *repository, item *Item) error {
		check.Commit = s.headCommit(repo, item)
		item.Checks = append(item.Checks, check)
		return nil
	})
}

// FailJob adds a failed job of GitHub Actions, whose one step has printed output. A later push leaves it behind.
func (s *Server) FailJob(name string, number int, job, output string) error {
	var log strings.Builder
	text := "Current runner version: '2.330.0'\n##[group]Run make test\n\x1b[36;1mmake test\x1b[0m\n##[endgroup]\n" + strings.TrimSuffix(output, "\n") +
		"\n##[error]Process completed with exit code 1.\nPost job cleanup.\n[command]/usr/bin/git version\nCleaning up orphan processes\n"
	for line := range strings.Lines(text) {
		log.WriteString("2026-01-01T10:00:00.1234567Z " + line)
	}
	open := func() io.Reader { return strings.NewReader("\ufeff" + log.String()) }
	return s.AddCheck(name, number, Check{Name: job, State: "failure", Run: true, Log: open})
}

// UseFineGrainedToken makes the token one of those that cannot read check runs.
func (s *Server) UseFineGrainedToken() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fineGrained = true
}

type statusJSON struct {
	Context     string `json:"context"`
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"target_url,omitempty"`
}

type runJSON struct {
	ID         int    `json:"id"`
	Name       string `json:"name"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion,omitempty"`
	Started    string `json:"started_at"`
	Completed  string `json:"completed_at,omitempty"`
	URL        string `json:"html_url,omitempty"`
	Output     struct {
		Summary string `json:"summary"`
	} `json:"output"`
	App struct {
		Slug string `json:"slug"`
	} `json:"app"`
}

type checksJSON struct {
	Statuses []statusJSON `json:"statuses,omitzero"`
	Runs     []runJSON    `json:"check_runs,omitzero"`
}

// checksPerItem spaces the ids of check runs, which tell the item and the place in its list.
const checksPerItem = 100_000

func (s *Server) listChecks(w http.ResponseWriter, r *http.Request, repo *repository) {
	all := checksJSON{Statuses: []statusJSON{}, Runs: []runJSON{}}
	for _, item := range repo.items {
		isHead := len(item.Checks) > 0 && s.headCommit(repo, item) == r.PathValue("id")
		for i, check := range item.Checks {
			switch {
			case check.Commit != r.PathValue("id") && (check.Commit != "" || !isHead):
			case check.Run:
				all.Runs = append(all.Runs, check.asRun(repo, item.Number*checksPerItem+i))
			default:
				all.Statuses = append(all.Statuses, statusJSON{Context: check.Name, State: check.State, Description: check.Summary})
			}
		}
	}
	switch {
	case strings.HasSuffix(r.Pattern, "/status"):
		reply(w, http.StatusOK, checksJSON{Statuses: onePage(w, r, all.Statuses)})
	case s.fineGrained:
		fail(w, http.StatusForbidden, "Resource not accessible by personal access token")
	default:
		reply(w, http.StatusOK, checksJSON{Runs: onePage(w, r, all.Runs)})
	}
}

func (c Check) asRun(repo *repository, id int) runJSON {
	run := runJSON{ID: id, Name: c.Name, Status: c.State, Started: "2026-01-01T10:00:00Z"}
	if c.State != "queued" && c.State != "in_progress" {
		run.Status, run.Conclusion, run.Completed = "completed", c.State, "2026-01-01T10:01:30Z"
	}
	run.Output.Summary, run.App.Slug = c.Summary, "other-ci"
	if c.Log != nil {
		run.App.Slug, run.URL = "github-actions", fmt.Sprintf("https://github.com/%s/actions/runs/1/job/%d", repo.Name, id)
	}
	return run
}

func (r *repository) jobLog(job string) func() io.Reader {
	id, _ := strconv.Atoi(job)
	number, i := id/checksPerItem, id%checksPerItem
	if number < 1 || number > len(r.items) || i >= len(r.items[number-1].Checks) {
		return nil
	}
	return r.items[number-1].Checks[i].Log
}

func redirectToLog(w http.ResponseWriter, r *http.Request, repo *repository) {
	if repo.jobLog(r.PathValue("job")) == nil {
		fail(w, http.StatusNotFound, "Not Found")
		return
	}
	w.Header().Set("Location", fmt.Sprintf("https://%s/%s?repo=%s&sig=signature", LogHost, r.PathValue("job"), repo.Name))
	w.WriteHeader(http.StatusFound)
}

// sendLog is the storage behind LogHost. As the real one does, it refuses a request that has a login.
func (s *Server) sendLog(w http.ResponseWriter, r *http.Request) {
	var open func() io.Reader
	_ = s.withRepo(r.URL.Query().Get("repo"), func(repo *repository) error {
		open = repo.jobLog(strings.TrimPrefix(r.URL.Path, "/"))
		return nil
	})
	if open == nil || r.Header.Get("Authorization") != "" {
		http.Error(w, "Server failed to authenticate the request.", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	if _, err := io.Copy(w, open()); err != nil {
		panic(http.ErrAbortHandler)
	}
}

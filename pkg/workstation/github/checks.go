package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

const (
	maxSummary = 2 << 10
	// maxLogs is how many logs are read, and logsTimeout bounds them together.
	maxLogs     = 10
	logsTimeout = 5 * time.Minute
)

type checksJSON struct {
	Runs     []runJSON    `json:"check_runs"`
	Statuses []statusJSON `json:"statuses"`
}

type runJSON struct {
	ID         int64  `json:"id"`
	Name       string `json:"name"`
	Conclusion string `json:"conclusion"`
	URL        string `json:"html_url"`
	Output     struct {
		Title   string `json:"title"`
		Summary string `json:"summary"`
		Text    string `json:"text"`
	} `json:"output"`
	App struct {
		Slug string `json:"slug"`
	} `json:"app"`
}

type statusJSON struct {
	Context     string `json:"context"`
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"target_url"`
}

func (c *Client) readChecks(ctx context.Context, pull Pull, feedback *Feedback) error {
	found, err := c.listChecks(ctx, pull, "check-runs", feedback)
	if errors.Is(err, errForbidden) {
		feedback.note("This login cannot read check runs, such as the jobs of GitHub Actions: a fine-grained token has no permission for them. " +
			"To include them, use `gh auth login` or a classic token.")
	} else if err != nil {
		return err
	}
	if err := c.addRuns(ctx, pull.Repo, found.Runs, feedback); err != nil {
		return err
	}
	found, err = c.listChecks(ctx, pull, "status", feedback)
	if errors.Is(err, errForbidden) {
		feedback.note("This login cannot read commit statuses. To include them, give the token that permission.")
	} else if err != nil {
		return err
	}
	for _, status := range found.Statuses {
		switch status.State {
		case "pending":
			feedback.Running++
		case "failure", "error":
			feedback.Failed = append(feedback.Failed, newCheck(status.Context, status.State, status.URL, status.Description))
		}
	}
	return nil
}

// listChecks reads one of the two lists. Each has only the latest result of a check.
func (c *Client) listChecks(ctx context.Context, pull Pull, list string, feedback *Feedback) (all checksJSON, err error) {
	for number := 1; number <= maxPages; number++ {
		var page checksJSON
		path := fmt.Sprintf("repos/%s/commits/%s/%s?per_page=%d&page=%d", pull.Repo.FullName(), url.PathEscape(pull.HeadCommit), list, pageSize, number)
		req := request{method: http.MethodGet, path: path, subject: "the head commit of " + pull.String()}
		header, err := c.do(ctx, req, func(body io.Reader) error { return json.NewDecoder(body).Decode(&page) })
		all.Runs, all.Statuses = append(all.Runs, page.Runs...), append(all.Statuses, page.Statuses...)
		if err != nil || !nextLink().MatchString(header.Get("Link")) {
			return all, err
		}
	}
	feedback.note("Only the first %d checks were read.", maxPages*pageSize)
	return all, nil
}

func (c *Client) addRuns(ctx context.Context, repo Repo, runs []runJSON, feedback *Feedback) error {
	var failed, cancelled []runJSON
	for _, run := range runs {
		switch run.Conclusion {
		case "":
			feedback.Running++
		case "failure", "timed_out", "action_required":
			failed = append(failed, run)
		case "cancelled":
			cancelled = append(cancelled, run)
		}
	}
	// One failure cancels the rest of its matrix. With none, a job may have been cancelled for running out of time.
	if len(failed) == 0 {
		failed = cancelled
	}
	slices.SortFunc(failed, func(a, b runJSON) int { return cmp.Compare(a.ID, b.ID) })
	limited, cancel := context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	logs := 0
	for _, run := range failed {
		check := newCheck(run.Name, run.Conclusion, run.URL, run.Output.Title+"\n"+run.Output.Summary+"\n"+run.Output.Text)
		switch {
		case run.App.Slug != "github-actions":
		case logs == maxLogs:
			feedback.note("Only the logs of the first %d failed jobs were read.", maxLogs)
		default:
			logs++
			var err error
			// A job has the id of its check run.
			if check.Log, err = c.readLog(limited, repo, run.ID); err != nil {
				feedback.note("The log of %s was not read: %s.", check.Name, ui.Line(problem.From(err).Cause))
			}
		}
		feedback.Failed = append(feedback.Failed, check)
	}
	return ctx.Err()
}

func newCheck(name, state, address, summary string) Check {
	return Check{Name: ui.Line(name), State: state, URL: ui.Line(address), Summary: ui.Text(shorten(strings.TrimSpace(summary), maxSummary))}
}

// readLog returns the relevant part of a job's log, which GitHub keeps on another host behind a signed URL.
func (c *Client) readLog(ctx context.Context, repo Repo, job int64) (string, error) {
	req := request{method: http.MethodGet, path: fmt.Sprintf("repos/%s/actions/jobs/%d/logs", repo.FullName(), job), subject: "the log", download: true}
	header, err := c.do(ctx, req, func(io.Reader) error { return nil })
	if errors.Is(err, ErrNotFound) {
		return "", errors.New("it has expired, or the check has none")
	} else if err != nil {
		return "", err
	}
	download, err := http.NewRequestWithContext(ctx, http.MethodGet, header.Get("Location"), nil)
	if err != nil || download.URL.Scheme != "https" {
		return "", errors.New("GitHub gave no https address for it")
	}
	reply, err := c.anonymous.Do(download)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// The whole error would show the URL's signature.
		return "", fmt.Errorf("%s did not answer: %w", download.URL.Host, failure.Err)
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered HTTP %d", download.URL.Host, reply.StatusCode)
	}
	text, err := excerpt(reply.Body)
	if err != nil {
		return "", fmt.Errorf("its download did not finish: %w", err)
	}
	return text, nil
}

// stopAtLog keeps the client that has the token from following a redirect to a log.
// go-gh would send the token on to any subdomain, and GitHub Enterprise keeps logs on one.
func stopAtLog(next *http.Request, via []*http.Request) error {
	// A repository that was renamed redirects within the API.
	moved := next.Response.StatusCode == http.StatusMovedPermanently && next.URL.Host == via[0].URL.Host
	if len(via) >= 10 || strings.Contains(via[0].URL.Path, "/actions/jobs/") && !moved {
		return http.ErrUseLastResponse
	}
	return nil
}

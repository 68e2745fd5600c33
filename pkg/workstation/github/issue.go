package github

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

const (
	// maxIssueText keeps an issue and its discussion within a local model's context.
	maxIssueText = 24 << 10
	commentsPage = 100
)

var issueURL = pattern.Lazy(`(?i)^(?:https?://)?([\w.-]+)/([^/]+/[^/]+)/issues/([1-9]\d{0,9})/?(?:[?#].*)?$`)

// ParseIssueURL takes only a host that gh knows, because the user's login will go there.
func ParseIssueURL(text string) (Repo, int64, error) {
	match := issueURL().FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return Repo{}, 0, problem.New(fmt.Sprintf("%q is not the URL of an issue", redact(text)),
			"Give one such as https://github.com/OWNER/REPO/issues/12. What is in the forge goes by its number.")
	}
	repo, ok := parsePath(githubHost(match[1]), match[2])
	if !ok {
		return Repo{}, 0, problem.New(fmt.Sprintf("%s/%s is no repository on a GitHub that gh knows", match[1], match[2]),
			"What is in the forge goes by its number. For GitHub Enterprise, run `gh auth login --hostname HOST`.")
	}
	number, err := strconv.ParseInt(match[3], 10, 64)
	return repo, number, err
}

type commentJSON struct {
	User userJSON `json:"user"`
	Body string   `json:"body"`
}

// ReadIssue returns an open issue's title, and its description with the first of its comments. Hidden characters are spelled out.
func (c *Client) ReadIssue(ctx context.Context, repo Repo, number int64) (title, text string, err error) {
	req := itemRequest(http.MethodGet, repo, Issue, number)
	issue, _, err := call[itemJSON](ctx, c, req)
	switch {
	case err != nil:
		return "", "", err
	case issue.PullRequest != nil:
		return "", "", problem.New(req.subject+" is a PR", "Name an issue.")
	case !issue.item().Open:
		return "", "", problem.New(req.subject+" is closed", "Name an open one, or reopen it.")
	}
	req.path += fmt.Sprintf("/comments?per_page=%d", commentsPage)
	comments, _, err := call[[]commentJSON](ctx, c, req)
	parts := []string{"Opened by " + issue.User.Login + ":\n" + issue.Body}
	for _, comment := range comments {
		parts = append(parts, "Comment by "+comment.User.Login+":\n"+comment.Body)
	}
	if text = ui.Text(strings.Join(parts, "\n\n")); len(text) > maxIssueText || len(comments) == commentsPage {
		text = strings.ToValidUTF8(text[:min(len(text), maxIssueText)], "") + "\n… (the rest was not copied)"
	}
	return ui.Line(issue.Title), text, err
}

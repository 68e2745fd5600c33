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
	"strings"
	"time"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// Item is a pull request or an issue on GitHub. Its text is as untrusted as an agent's.
type Item struct {
	Number  int64     `json:"number"`
	URL     string    `json:"html_url"`
	Title   string    `json:"title"`
	Body    string    `json:"body"`
	State   string    `json:"state"`
	User    userJSON  `json:"user"`
	Created time.Time `json:"created_at"`
	// PullRequest marks a pull request that was read as an issue.
	PullRequest *struct{} `json:"pull_request"`

	// The rest is for pull requests.
	Base struct {
		Branch string `json:"ref"`
		Repo   struct {
			FullName string `json:"full_name"`
		} `json:"repo"`
	} `json:"base"`
	Head struct {
		Branch string `json:"ref"`
		Commit string `json:"sha"`
		// Repo has no name if the fork was deleted.
		Repo struct {
			FullName string `json:"full_name"`
		} `json:"repo"`
	} `json:"head"`
	MergedAt time.Time `json:"merged_at"`
	// MaintainerCanModify lets those who may push to the base repository push to a fork's Head.
	MaintainerCanModify bool `json:"maintainer_can_modify"`
	// Mergeable is nil while GitHub has not worked it out. Only Get waits for it.
	Mergeable *bool `json:"mergeable"`
}

// Open reports whether the item is neither closed nor merged.
func (i Item) Open() bool { return i.State == "open" }

// Merged reports whether the item is a pull request that has been merged.
func (i Item) Merged() bool { return !i.MergedAt.IsZero() }

// Content is what forge writes to an item. An update leaves alone what is empty.
type Content struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	// Base is a pull request's base branch.
	Base string `json:"base,omitempty"`
}

type inputJSON struct {
	Content
	Head     string `json:"head,omitempty"`
	HeadRepo string `json:"head_repo,omitempty"`
	Draft    bool   `json:"draft,omitempty"`
}

// CreatePull opens a pull request from branch, which must already be in dest.Head.
func (c *Client) CreatePull(ctx context.Context, dest Destination, branch string, content Content, draft bool) (Item, error) {
	input := inputJSON{Content: content, Head: branch, Draft: draft}
	if !dest.Head.Is(dest.Base.Repo) {
		// A remote can still have the name from before a renaming. GitHub follows that in a path, and need not in these fields.
		head, headErr := c.Facts(ctx, dest.Head.Repo)
		base, baseErr := c.Facts(ctx, dest.Base.Repo)
		if err := cmp.Or(headErr, baseErr); err != nil {
			return Item{}, err
		}
		if head.FullName != base.FullName {
			input.Head = head.owner() + ":" + branch
			// The owner alone does not pick out a fork within one organisation.
			if head.owner() == base.owner() {
				input.HeadRepo = head.FullName
			}
		}
	}
	return c.create(ctx, dest.Base.Repo, model.PullRequest, input)
}

// CreateIssue opens an issue.
func (c *Client) CreateIssue(ctx context.Context, repo Repo, content Content) (Item, error) {
	return c.create(ctx, repo, model.Issue, inputJSON{Content: Content{Title: content.Title, Body: content.Body}})
}

func (c *Client) create(ctx context.Context, repo Repo, kind model.ItemKind, input inputJSON) (Item, error) {
	req := request{method: http.MethodPost, path: listPath(repo, kind), subject: repo.String(), body: &input}
	return call[Item](ctx, c, req)
}

// Get reads an item. For an open pull request it gives GitHub a few seconds to work out Mergeable.
func (c *Client) Get(ctx context.Context, repo Repo, kind model.ItemKind, number int64) (Item, error) {
	for attempt := 1; ; attempt++ {
		item, err := call[Item](ctx, c, itemRequest(http.MethodGet, repo, kind, number))
		if err != nil || kind != model.PullRequest || !item.Open() || item.Mergeable != nil || attempt == attempts {
			return item, err
		}
		if err := c.opts.Sleep(ctx, time.Duration(attempt)*time.Second); err != nil {
			return Item{}, err
		}
	}
}

// Update replaces an item's title and body, and a pull request's base.
func (c *Client) Update(ctx context.Context, repo Repo, kind model.ItemKind, number int64, content Content) (Item, error) {
	req := itemRequest(http.MethodPatch, repo, kind, number)
	req.body = &inputJSON{Content: content}
	return call[Item](ctx, c, req)
}

// clockSlack allows for this machine's clock being ahead of GitHub's, even by a wrong time zone.
const clockSlack = 24 * time.Hour

var nextLink = pattern.Lazy(`<[^>?]*\?([^>]*)>;\s*rel="next"`)

// Find returns the newest item, open or closed, that this login created with marker in its body.
// It reads the list, because search lags behind. A since that is not zero ends the paging at items well before it.
func (c *Client) Find(ctx context.Context, repo Repo, kind model.ItemKind, marker string, since time.Time) (Item, bool, error) {
	if marker == "" {
		return Item{}, false, errors.New("an empty marker would match every item")
	}
	query := "state=all&sort=created&direction=desc&per_page=100"
	if kind == model.Issue {
		query += "&creator=" + url.QueryEscape(c.login)
	}
	for {
		var page []Item
		req := request{method: http.MethodGet, path: listPath(repo, kind) + "?" + query, subject: repo.String()}
		header, err := c.do(ctx, req, func(body io.Reader) error { return json.NewDecoder(body).Decode(&page) })
		if err != nil {
			return Item{}, false, err
		}
		for _, got := range page {
			if got.Created.Before(since.Add(-clockSlack)) {
				return Item{}, false, nil
			}
			// The list of issues includes pull requests, and marks them.
			if got.PullRequest == nil && strings.EqualFold(got.User.Login, c.login) && strings.Contains(got.Body, marker) {
				return got, true, nil
			}
		}
		// Taking only the link's query keeps the request on the configured host.
		next := nextLink().FindStringSubmatch(header.Get("Link"))
		if next == nil {
			return Item{}, false, nil
		}
		query = next[1]
	}
}

func listPath(repo Repo, kind model.ItemKind) string {
	if kind == model.PullRequest {
		return "repos/" + repo.FullName() + "/pulls"
	}
	return "repos/" + repo.FullName() + "/issues"
}

func itemRequest(method string, repo Repo, kind model.ItemKind, number int64) request {
	return request{method: method, path: fmt.Sprintf("%s/%d", listPath(repo, kind), number), subject: fmt.Sprintf("%s#%d", repo, number)}
}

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
	return parseItem(match[1], match[2], match[3])
}

type commentJSON struct {
	User userJSON `json:"user"`
	Body string   `json:"body"`
}

// ReadIssue returns an open issue's title, and its description with the first of its comments. Hidden characters are spelled out.
func (c *Client) ReadIssue(ctx context.Context, repo Repo, number int64) (title, text string, err error) {
	req := itemRequest(http.MethodGet, repo, model.Issue, number)
	issue, err := call[Item](ctx, c, req)
	switch {
	case err != nil:
		return "", "", err
	case issue.PullRequest != nil:
		return "", "", problem.New(req.subject+" is a PR", "Name an issue.")
	case !issue.Open():
		return "", "", problem.New(req.subject+" is closed", "Name an open one, or reopen it.")
	}
	req.path += fmt.Sprintf("/comments?per_page=%d", commentsPage)
	comments, err := call[[]commentJSON](ctx, c, req)
	parts := []string{"Opened by " + issue.User.Login + ":\n" + issue.Body}
	for _, comment := range comments {
		parts = append(parts, "Comment by "+comment.User.Login+":\n"+comment.Body)
	}
	if text = ui.Text(strings.Join(parts, "\n\n")); len(text) > maxIssueText || len(comments) == commentsPage {
		text = strings.ToValidUTF8(text[:min(len(text), maxIssueText)], "") + "\n… (the rest was not copied)"
	}
	return ui.Line(issue.Title), text, err
}

package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/cli/go-gh/v2/pkg/api"

	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// Each query reads one list of a pull request, a page at a time from its end, and calls it "list".
const (
	threadsQuery = `query Threads` + queryStart + `reviewThreads(last: 100, before: $before) {` + queryPage + `
		isResolved isOutdated path line originalLine diffSide
		comments(first: 100) { totalCount nodes { state diffHunk ` + queryRemark + `} }` + queryEnd
	reviewsQuery = `query Reviews` + queryStart + `reviews(last: 100, before: $before) {` + queryPage + `
		state authorCanPushToRepository ` + queryRemark + queryEnd
	commentsQuery = `query Comments` + queryStart + `comments(last: 100, before: $before) {` + queryPage + queryRemark + queryEnd

	queryStart = `($owner: String!, $name: String!, $number: Int!, $before: String) {
		repository(owner: $owner, name: $name) { pullRequest(number: $number) { list: `
	queryPage   = ` pageInfo { hasPreviousPage startCursor } nodes { `
	queryRemark = `author { __typename login } body publishedAt lastEditedAt isMinimized `
	queryEnd    = `} } } } }`
)

const (
	pageSize = 100
	// maxPages bounds each list of a pull request.
	maxPages = 10
)

type threadJSON struct {
	IsResolved   bool   `json:"isResolved"`
	IsOutdated   bool   `json:"isOutdated"`
	Path         string `json:"path"`
	Line         int    `json:"line"`
	OriginalLine int    `json:"originalLine"`
	DiffSide     string `json:"diffSide"`
	Comments     struct {
		TotalCount int          `json:"totalCount"`
		Nodes      []remarkJSON `json:"nodes"`
	} `json:"comments"`
}

// remarkJSON is a comment, a review, or a comment in a thread.
type remarkJSON struct {
	// Author is empty if the account was deleted.
	Author struct {
		Type  string `json:"__typename"`
		Login string `json:"login"`
	} `json:"author"`
	Body         string    `json:"body"`
	PublishedAt  time.Time `json:"publishedAt"`
	LastEditedAt time.Time `json:"lastEditedAt"`
	IsMinimized  bool      `json:"isMinimized"`

	State    string `json:"state"`
	DiffHunk string `json:"diffHunk"`
	CanPush  bool   `json:"authorCanPushToRepository"`
}

type pageJSON[T threadJSON | remarkJSON] struct {
	Repository struct {
		PullRequest struct {
			List struct {
				PageInfo struct {
					HasPreviousPage bool   `json:"hasPreviousPage"`
					StartCursor     string `json:"startCursor"`
				} `json:"pageInfo"`
				Nodes []T `json:"nodes"`
			} `json:"list"`
		} `json:"pullRequest"`
	} `json:"repository"`
}

// readList returns the newest entries of a list, oldest first. If there are more, it says so in feedback.
func readList[T threadJSON | remarkJSON](ctx context.Context, c *Client, pull Pull, query, noun string, feedback *Feedback) ([]T, error) {
	var all []T
	variables := map[string]any{"owner": pull.Repo.Owner, "name": pull.Repo.Name, "number": pull.Number}
	// A query is posted, but only reads, so it is paced and repeated as a GET is.
	req := request{method: http.MethodGet, subject: "PR " + pull.String()}
	for range maxPages {
		var page pageJSON[T]
		_, err := c.retry(ctx, req, func() (http.Header, error) { return nil, c.graph.DoWithContext(ctx, query, variables, &page) })
		if err != nil {
			return nil, err
		}
		list := page.Repository.PullRequest.List
		all = slices.Concat(list.Nodes, all)
		if !list.PageInfo.HasPreviousPage {
			return all, nil
		}
		variables["before"] = list.PageInfo.StartCursor
	}
	feedback.note("Only the newest %d %s were read.", len(all), noun)
	return all, nil
}

func (f *Feedback) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(f.Notes, text) {
		f.Notes = append(f.Notes, text)
	}
}

// refusedQuery explains the errors that GraphQL sends with HTTP 200.
func (c *Client) refusedQuery(reply *api.GraphQLError, subject string) error {
	status := http.StatusForbidden
	switch reply.Errors[0].Type {
	case "NOT_FOUND":
		status = http.StatusNotFound
	case "FORBIDDEN", "INSUFFICIENT_SCOPES":
	default:
		return problem.New(fmt.Sprintf("%s could not answer about %s: %s", c.host, subject, ui.Line(reply.Errors[0].Message)), "Try again later.")
	}
	return c.refused(&api.HTTPError{StatusCode: status, Message: reply.Errors[0].Message}, subject)
}

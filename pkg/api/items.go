package api

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// The calls that open and close items. An int64 is an item's ID.
const (
	CreateIssue wire.Op[Request[IssueRequest], Item] = "create issue"
	// Close and Reopen can be repeated.
	Close  wire.Op[Request[int64], Item] = "close"
	Reopen wire.Op[Request[int64], Item] = "reopen"
)

// IssueRequest is a new issue of the user's.
type IssueRequest struct {
	Title string `json:"title"`
	Body  string `json:"body"`
}

// Check refuses text that the forge would not keep as it is.
func (r IssueRequest) Check() error {
	switch text := r.Title + "\n" + r.Body; {
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return problem.New("the issue is not UTF-8 text", "Save it as UTF-8.")
	case strings.TrimSpace(r.Title) == "":
		return problem.New("an issue needs a title", "Give it with -t.")
	case len(r.Title) > model.MaxTitle || strings.ContainsAny(r.Title, "\r\n"):
		return problem.New(fmt.Sprintf("a title is one line of at most %d bytes", model.MaxTitle),
			"Put the rest in the body, with -b.")
	case utf8.RuneCountInString(r.Body) > model.MaxBody:
		return problem.New(fmt.Sprintf("a body has at most %d characters", model.MaxBody),
			"Commit the text as a file, and name that in the body.")
	}
	return nil
}

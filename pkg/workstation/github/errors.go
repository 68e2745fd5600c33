package github

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/cli/go-gh/v2/pkg/api"

	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// Failures that a caller can act on. Test for them with errors.Is; the error itself carries a remedy.
var (
	// ErrUnknownOutcome is a creation that may have happened. Use Find before creating again.
	ErrUnknownOutcome = errors.New("outcome unknown")
	// ErrPullExists is an open pull request for the same head and base.
	ErrPullExists = errors.New("pull request exists")
	// ErrBranchMoved is a push that changed nothing, because the branch was not where it was expected.
	ErrBranchMoved = errors.New("branch moved")
	// ErrNotFound is a repository or item that is missing, deleted, or hidden from this login.
	ErrNotFound = errors.New("not found")

	errForbidden = errors.New("forbidden")
)

func loginRemedy(host string) string {
	if host == dotCom {
		return "Run `gh auth login`, or set GH_TOKEN to a valid token."
	}
	return "Run `gh auth login --hostname " + host + "`."
}

func forkRemedy(repo Repo) string {
	return fmt.Sprintf("Ask for write access to %s, or push to a fork: run `gh repo fork --remote`, or name its remote in git's remote.pushDefault.", repo)
}

// refused explains a reply that rules out success. subject names what was asked for.
func (c *Client) refused(reply *api.HTTPError, subject string) error {
	said := ui.Line(strings.ReplaceAll(reply.Message, "\n", ": "))
	cause := fmt.Sprintf("%s refused the request for %s (HTTP %d): %s", c.host, subject, reply.StatusCode, said)
	switch reply.StatusCode {
	case http.StatusUnauthorized:
		return problem.New(fmt.Sprintf("%s does not accept gh's login: %s", c.host, said),
			loginRemedy(c.host)+" A token in the environment overrides gh's own.")
	case http.StatusForbidden:
		return problem.Classed(errForbidden, problem.New(cause,
			"Check with `gh auth status` that this login may write there, and is authorised for the organisation's single sign-on."))
	case http.StatusNotFound:
		return problem.Classed(ErrNotFound, problem.New(fmt.Sprintf("%s does not exist, or this login cannot see it", subject),
			"Check the name, and the account that `gh auth status` shows."))
	case http.StatusGone:
		return problem.Classed(ErrNotFound, problem.New(cause,
			"If issues are disabled, enable them with `gh repo edit --enable-issues`. A deleted item cannot be updated."))
	case http.StatusUnprocessableEntity:
		return unprocessable(reply, cause)
	}
	return problem.New(cause, "Try again later.")
}

// unprocessable sorts a 422. Most share the code "custom", so only the words tell them apart.
func unprocessable(reply *api.HTTPError, cause string) error {
	says := func(phrase string) bool { return strings.Contains(reply.Message, phrase) }
	switch {
	case says("A pull request already exists"):
		return problem.Classed(ErrPullExists, problem.New(cause, "Close that pull request, or choose another branch with --branch."))
	case says("No commits between"):
		return problem.New(cause, "GitHub's base branch already has these commits. Close the pull request in the forge.")
	case says("no history in common"):
		return problem.New(cause, "Check that this is the right repository; --remote chooses another.")
	case says("Draft pull requests"):
		return problem.New(cause, "Promote without --draft, and take any WIP mark off the title.")
	case says("too long"):
		return problem.New(cause, "Shorten the text in the forge, then review it again.")
	}
	for _, detail := range reply.Errors {
		switch detail.Field {
		case "base":
			return problem.New(cause, "Push the base branch to GitHub first.")
		case "head":
			return problem.New(cause, "Check that the branch is still on GitHub, in that repository or a fork of it, then try again.")
		}
	}
	return problem.New(cause, "Deal with the reason that GitHub gave, then try again.")
}

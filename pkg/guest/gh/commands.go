package gh

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// followedVersion is the release of GitHub's CLI whose flags and fields these are.
const followedVersion = "2.102.0"

// command is one that works here.
type command struct {
	name, operand, summary string
	maxArgs                int
	// prepare declares the flags that work, and returns what acts on them.
	prepare func(*call) func() error
}

func commands() []command {
	const pull, issue = "[NUMBER | URL | BRANCH]", "NUMBER | URL"
	return []command{
		{"pr create", "", "Push this branch and propose it to the user", 0, createPull},
		{"pr view", pull, "Show a PR, or with --comments what has been said on it", 1, view},
		{"pr list", "", "List PRs, newest first", 0, list},
		{"pr diff", pull, "Show what a PR changes", 1, diff},
		{"pr checks", pull, "Show the checks on a PR's head. Exits 1 if one failed, and 8 if one is pending", 1, checks},
		{"pr comment", pull, "Comment on a PR", 1, comment},
		{"pr edit", pull, "Change the title, body or base of this session's PR", 1, edit},
		{"pr ready", pull, "End the draft state of this session's PR", 1, ready},
		{"pr close", "NUMBER | URL | BRANCH", "Withdraw this session's PR", 1, closeItem},
		{"pr status", "", "Show where this session's PRs stand", 0, status},
		{"issue create", "", "File an issue for the user", 0, createIssue},
		{"issue view", issue, "Show an issue, or with --comments what has been said on it", 1, view},
		{"issue list", "", "List issues, newest first", 0, list},
		{"issue comment", issue, "Comment on an issue", 1, comment},
		{"issue edit", issue + "...", "Change the title or body of this session's issues", math.MaxInt, edit},
		{"issue close", issue, "Close this session's issue", 1, closeItem},
		{"repo view", "[REPOSITORY]", "Show the repository's name and README", 1, viewRepository},
		{"auth status", "", "Show what this session can reach", 0, authStatus},
	}
}

func lookUp(words []string) (command, bool) {
	if len(words) == 2 {
		name := words[0] + " " + cmp.Or(map[string]string{"new": "create", "ls": "list"}[words[1]], words[1])
		for _, known := range commands() {
			if known.name == name {
				return known, true
			}
		}
	}
	return command{}, false
}

func isGroup(word string) bool {
	return slices.ContainsFunc(commands(), func(known command) bool { return strings.HasPrefix(known.name, word+" ") })
}

func overview() string {
	var text strings.Builder
	text.WriteString("This gh works on the session's forge, not on GitHub. It needs no login.\n\n")
	for _, known := range commands() {
		fmt.Fprintf(&text, "  gh %-14s %s\n", known.name, known.summary)
	}
	text.WriteString("\nAdd --help for a command's flags. A person reviews and merges the work.\n" +
		"-R OWNER/REPO reads this repository's issues and PRs on GitHub, if the user has set FORGE_GITHUB_TOKEN.")
	return text.String()
}

func unavailable(words, rest []string) error {
	if len(words) == 0 {
		return fmt.Errorf("gh: a command must come before %q. See `gh help`", rest[0])
	}
	name := strings.Join(words, " ")
	advice := instead(name)
	if advice == "" {
		advice = instead(words[0])
		if advice != "" {
			name = words[0]
		}
	}
	return fmt.Errorf("gh: %q is not available here. %s", name, cmp.Or(advice, "`gh help` lists what is."))
}

// instead says what to do in place of a command that agents often try.
func instead(name string) string {
	switch name {
	case "pr merge", "pr revert":
		return "Only the user merges. Once the PR is open, your part is done."
	case "pr review":
		return "Only the user approves or requests changes. Give your findings with `gh pr comment`."
	case "pr checkout", "co":
		return "Find the branch with `gh pr view N --json headRefName`, then use `git fetch origin` and `git switch BRANCH`."
	case "pr update-branch":
		return "Use `git fetch origin`, merge or rebase on the base, and push."
	case "pr reopen", "issue reopen":
		return "Only the user reopens. Ask in a comment, or create a new one."
	case "issue delete":
		return "Close it with `gh issue close`."
	case "issue status", "status":
		return "Use `gh pr status`, or `gh issue list --author @me`."
	case "issue develop":
		return "Make a branch with `git switch -c NAME`."
	case "api":
		return "Use `gh pr view` or `gh issue view`, with --json and --jq. `gh pr view --comments` includes reviews and comments on lines."
	case "run", "workflow":
		return "The forge runs no workflows. See `gh pr checks`, and run the tests yourself."
	case "search":
		return "Use `gh issue list --search`, `gh pr list --search` or `git grep`."
	case "auth login", "auth logout", "auth refresh", "auth setup-git", "auth switch", "auth token":
		return "git and gh need no login, and the sandbox holds no token."
	case "repo clone", "repo fork", "repo create", "repo sync", "repo set-default":
		return "The session has one repository, which is checked out already. `git fetch origin` updates it."
	case "release":
		return "A session makes no tags or releases. Say in the PR what should be released."
	}
	return ""
}

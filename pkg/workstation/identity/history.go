package identity

import (
	"context"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/text/pattern"
)

// history asks git about a repository's commits and remotes.
type history struct{ git git.Runner }

// revList passes over the revisions that the repository lacks. Without --missing, a partial clone would fetch them.
func (h history) revList(ctx context.Context, revisions []string, flags ...string) ([]string, error) {
	args := slices.Concat([]string{"rev-list", "--missing=allow-any", "--ignore-missing"}, flags, []string{"--stdin"})
	listed, err := h.git.Feed(ctx, strings.Join(revisions, "\n")+"\n", args...)
	return git.Lines(listed), err
}

var commitID = pattern.Lazy(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// present returns those of the commits that the repository has.
func (h history) present(ctx context.Context, commits ...string) ([]string, error) {
	// They can come from a server, and git would take a branch's name too.
	ids := slices.DeleteFunc(slices.Clone(commits), func(commit string) bool { return !commitID().MatchString(commit) })
	if len(ids) == 0 {
		return nil, nil
	}
	return h.revList(ctx, ids, "--no-walk")
}

func (h history) hasAny(ctx context.Context, commits ...string) (bool, error) {
	present, err := h.present(ctx, commits...)
	return len(present) > 0, err
}

// since follows head's first parents until it meets the history of known, which may be empty. It reports whether
// head is outside that history, and the root that it came to if it never met it.
func (h history) since(ctx context.Context, head, known string) (advanced bool, root string, err error) {
	revisions := []string{head}
	if known != "" {
		revisions = append(revisions, "^"+known)
	}
	lines, err := h.revList(ctx, revisions, "--first-parent", "--parents")
	if err != nil || len(lines) == 0 {
		return false, "", err
	}
	if last := lines[len(lines)-1]; !strings.Contains(last, " ") {
		root = last
	}
	return true, root, nil
}

// root is where a commit's first parents end. A project that has merged another keeps its own.
func (h history) root(ctx context.Context, commit string) (string, error) {
	if commit == "" {
		return "", nil
	}
	_, root, err := h.since(ctx, commit, "")
	return root, err
}

func (h history) shallow(ctx context.Context) (bool, error) {
	answer, err := h.git.Output(ctx, "rev-parse", "--is-shallow-repository")
	return answer == "true", err
}

// remote returns a digest of the address of origin, or else of the first remote. It is empty if there is none.
func (h history) remote(ctx context.Context) (string, error) {
	listed, err := h.git.With("LC_ALL=C").Output(ctx, "remote", "--verbose")
	var chosen string
	for _, line := range git.Lines(listed) {
		name, rest, _ := strings.Cut(line, "\t")
		address, _, fetches := strings.Cut(rest, " (fetch)")
		if fetches && (chosen == "" || name == "origin") {
			chosen = digest(plainAddress(address))
		}
	}
	return chosen, err
}

var (
	urlForm = pattern.Lazy(`^[\w+.-]+://(?:[^/]*@)?([^/]+?)(?::\d*)?/(.*)$`)
	scpForm = pattern.Lazy(`^(?:[^/:]*@)?([^/:]+):/?(.*)$`)
)

// plainAddress spells a remote's address one way, whatever the protocol and the login.
func plainAddress(address string) string {
	address = strings.TrimPrefix(address, "file://")
	parts := urlForm().FindStringSubmatch(address)
	if parts == nil {
		parts = scpForm().FindStringSubmatch(address)
	}
	if parts != nil {
		address = strings.ToLower(parts[1] + "/" + parts[2])
	}
	return strings.TrimRight(strings.TrimSuffix(strings.TrimRight(address, "/"), ".git"), "/")
}

package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// Signer returns the committer, as "Name <address>", whose commits the user's git signs here. It is empty if git signs none.
func (r *Repository) Signer(ctx context.Context) (string, error) {
	signs, err := r.Git.Output(ctx, "config", "--type=bool", "--default=false", "--get", "commit.gpgsign")
	if err != nil {
		return "", problem.Wrap(err, "cannot tell whether you sign commits", "Set git's commit.gpgsign to true or false.")
	}
	if signs != "true" {
		return "", nil
	}
	committer, err := r.Git.Output(ctx, "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		return "", problem.New("git does not know who you are, so it cannot sign", "Set its user.name and user.email.")
	}
	return committer[:strings.LastIndexByte(committer, '>')+1], nil
}

// HasSigned reports whether the user's own repository has the commit, and that has a signature.
// A signature alone says nothing, since an agent can write anything in its place.
func (r *Repository) HasSigned(ctx context.Context, id string) bool {
	commit, err := readCommit(ctx, offline(r.Git), id)
	return err == nil && commit.signed
}

// Sign returns a twin of a commit that has these parents, and the user as its committer, signed by their own git.
// terminal, which may be nil, is where a passphrase is asked for.
func (s *Scratch) Sign(ctx context.Context, id string, parents []string, terminal io.Reader) (string, error) {
	want, err := readCommit(ctx, s.Git, id)
	if err != nil {
		return "", err
	}
	want.parents = parents
	message := filepath.Join(s.Git.Dir, "message")
	if err := os.WriteFile(message, []byte(want.message), 0o600); err != nil {
		return "", err
	}
	args := []string{"-c", "i18n.commitEncoding=" + cmp.Or(want.encoding, "UTF-8"), "commit-tree", "-S", "-F", message}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	// Git would read the message from the terminal in place of an empty one.
	if want.message == "" {
		terminal = nil
	}
	// The user's repository has their settings, also those that depend on its path or its remotes.
	repo := s.Transport.With("GIT_AUTHOR_NAME="+want.name, "GIT_AUTHOR_EMAIL="+want.email, "GIT_AUTHOR_DATE=@"+want.date)
	var out strings.Builder
	err = repo.Stream(ctx, terminal, &out, append(args, want.tree)...)
	if failure, ok := errors.AsType[*git.Error](err); ok {
		return "", problem.New(fmt.Sprintf("your git could not sign commit %.10s: %s", id, ui.Text(failure.Stderr)),
			"Check user.signingkey and gpg.format, and unlock the key. `git commit-tree -S -m test 'HEAD^{tree}'` tries it, and changes no branch.")
	}
	if err != nil {
		return "", err
	}
	twin := strings.TrimSpace(out.String())
	got, err := readCommit(ctx, s.Git, twin)
	if err == nil && !got.matches(want) {
		return "", problem.New(fmt.Sprintf("git cannot sign commit %.10s without changing its message, author or parents", id),
			"Have the agent make it afresh with `git commit`.")
	}
	return twin, err
}

// AreTwins reports whether two commits are here, and differ in nothing but their committers and signatures.
func (s *Scratch) AreTwins(ctx context.Context, a, b string) bool {
	first, errFirst := readCommit(ctx, s.Git, a)
	second, errSecond := readCommit(ctx, s.Git, b)
	return errFirst == nil && errSecond == nil && first.matches(second)
}

// commitObject is a commit's own bytes, which no setting has converted.
type commitObject struct {
	tree    string
	parents []string
	// name, email and date are the author's.
	name, email, date string
	encoding, message string
	signed            bool
}

func readCommit(ctx context.Context, repo git.Runner, id string) (commitObject, error) {
	if err := checkIDs(id); err != nil {
		return commitObject{}, err
	}
	var raw strings.Builder
	err := repo.Stream(ctx, nil, &raw, "cat-file", "commit", id)
	return parseCommit(raw.String()), err
}

func parseCommit(raw string) (commit commitObject) {
	header, message, _ := strings.Cut(raw, "\n\n")
	commit.message = message
	// Git takes the first of a header that is repeated.
	for _, line := range slices.Backward(strings.Split(header, "\n")) {
		switch name, value, _ := strings.Cut(line, " "); name {
		case "tree":
			commit.tree = value
		case "parent":
			commit.parents = slices.Insert(commit.parents, 0, value)
		case "author":
			commit.name, value, _ = strings.Cut(value, "<")
			commit.email, commit.date, _ = strings.Cut(value, "> ")
		case "encoding":
			commit.encoding = value
		case "gpgsig":
			commit.signed = true
		}
	}
	return commit
}

// nameTrim is what git takes off the ends of every name that it writes. Versions differ on the full stop.
const nameTrim = " \t.,:;\"'\\"

func (c commitObject) matches(other commitObject) bool {
	return c.tree == other.tree && slices.Equal(c.parents, other.parents) && c.message == other.message &&
		strings.Trim(c.name, nameTrim) == strings.Trim(other.name, nameTrim) && c.email == other.email && c.date == other.date &&
		strings.EqualFold(cmp.Or(c.encoding, "UTF-8"), cmp.Or(other.encoding, "UTF-8"))
}

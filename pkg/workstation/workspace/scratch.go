package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"forge/pkg/git"
	"forge/pkg/git/gitwire"
	"forge/pkg/git/worktree"
	"forge/pkg/text/problem"
)

// Scratch is a bare repository that borrows the user's objects and holds the agent's beside them, for one command.
// Nothing of the agent's enters the user's repository before they ask for it.
type Scratch struct {
	Git git.Runner
	// Transport runs in the user's repository, for its remotes and credentials, on the scratch objects.
	Transport git.Runner

	repo *Repository

	// mu guards what git has answered already. A command that walks many PRs asks the same of each.
	mu         sync.Mutex
	present    map[string]bool
	mergeBases map[[2]string]string
	settings   *settings
}

// PackSource writes the objects that want reaches and haves do not.
type PackSource func(ctx context.Context, want string, haves []string, w io.Writer) error

// Scratch makes one. The caller closes it.
func (r *Repository) Scratch(ctx context.Context) (*Scratch, error) {
	dir, err := os.MkdirTemp("", "forge-review-")
	if err != nil {
		return nil, err
	}
	alternates := "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + worktree.Alternate(filepath.Join(r.CommonDir, "objects"))
	s := &Scratch{
		repo:       r,
		present:    map[string]bool{},
		mergeBases: map[[2]string]string{},
		Git:        git.Runner{Dir: dir, Env: []string{"GIT_DIR=" + dir, alternates}},
		Transport:  r.Git.With("GIT_OBJECT_DIRECTORY="+filepath.Join(dir, "objects"), alternates),
	}
	if err := errors.Join(s.Git.Run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format=sha1"), s.copyShallow()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// copyShallow tells git where the borrowed history ends.
func (s *Scratch) copyShallow() error {
	edges, err := os.ReadFile(filepath.Join(s.repo.CommonDir, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(err, os.WriteFile(filepath.Join(s.Git.Dir, "shallow"), edges, 0o600)) // #nosec G703 -- a fixed name in our own temporary folder
}

// Shallow reports whether the borrowed history is cut short.
func (s *Scratch) Shallow() bool {
	_, err := os.Stat(filepath.Join(s.Git.Dir, "shallow"))
	return err == nil
}

// Close removes the repository.
func (s *Scratch) Close() error { return os.RemoveAll(s.Git.Dir) }

// checkIDs keeps a server from naming, in place of a commit, one of the user's refs or an option of git's.
func checkIDs(ids ...string) error {
	for _, id := range ids {
		if !gitwire.IsID(id) {
			return fmt.Errorf("%q is not a commit id", id)
		}
	}
	return nil
}

// Has reports whether the commit is here.
func (s *Scratch) Has(ctx context.Context, commit string) bool {
	return len(s.lacking(ctx, commit)) == 0
}

// lacking returns those of commits that are not here.
func (s *Scratch) lacking(ctx context.Context, commits ...string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var asked strings.Builder
	for _, id := range commits {
		if gitwire.IsID(id) && !s.present[id] {
			asked.WriteString(id + "^{commit} " + id + "\n")
		}
	}
	if asked.Len() > 0 {
		found, _ := s.Git.Feed(ctx, asked.String(), "cat-file", "--batch-check=%(rest)")
		for _, line := range git.Lines(found) {
			s.present[line] = gitwire.IsID(line)
		}
	}
	return slices.DeleteFunc(slices.Clone(commits), func(id string) bool { return s.present[id] })
}

// Receive brings a commit and its history from the forge. known lists commits of the forge that may be here already.
func (s *Scratch) Receive(ctx context.Context, source PackSource, commit string, known ...string) error {
	from := func(ctx context.Context, _, haves []string, w io.Writer) error { return source(ctx, commit, haves, w) }
	return s.ReceiveAll(ctx, from, []string{commit}, known...)
}

// ReceiveAll is Receive for many commits, in one pack. If git refuses any of them, none arrives.
func (s *Scratch) ReceiveAll(ctx context.Context, source HeadsSource, commits []string, known ...string) error {
	if err := checkIDs(commits...); err != nil {
		return err
	}
	wants := s.lacking(ctx, commits...)
	if len(wants) == 0 {
		return nil
	}
	var haves []string
	head, _ := s.repo.Git.Output(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	for _, id := range append(known, head) {
		if s.Has(ctx, id) {
			haves = append(haves, id)
		}
	}
	// --strict refuses what a checkout could be attacked with, such as a file called .git. The rest is only untidy.
	err := pipe(ctx, func(ctx context.Context, w io.Writer) error { return source(ctx, wants, haves, w) }, s.Git,
		"index-pack", "--stdin", "--strict=zeroPaddedFilemode=ignore,badTimezone=ignore,"+
			"missingEmail=ignore,badEmail=ignore,missingSpaceBeforeDate=ignore")
	if _, refused := errors.AsType[*git.Error](err); refused {
		return problem.Wrap(err, "git refuses the objects of commit "+strings.Join(wants, " or "),
			"Look at them with `forge open`, and have the agent make the commits afresh.")
	}
	if err == nil && len(wants) > 1 {
		s.lacking(ctx, wants...) // One process now spares one for each later.
	}
	return err
}

// pipe feeds what write writes to a git command.
func pipe(ctx context.Context, write func(context.Context, io.Writer) error, to git.Runner, args ...string) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	written := make(chan error)
	go func() {
		err := write(ctx, w)
		_ = w.Close()
		written <- err
	}()
	err = errors.Join(to.Stream(ctx, r, nil, args...), r.Close())
	writeErr := <-written
	// A failed source explains why git saw too little. A refusal by git explains why the source was cut off.
	if _, foreseen := errors.AsType[*problem.Error](writeErr); foreseen || err == nil {
		return writeErr
	}
	return err
}

// MergeBase returns the newest commit that both reach, or "" if they share none.
func (s *Scratch) MergeBase(ctx context.Context, a, b string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if base, known := s.mergeBases[[2]string{a, b}]; known {
		return base, nil
	}
	base, err := s.Git.Output(ctx, "merge-base", "--end-of-options", a, b)
	if git.Exited(err, 1) {
		return "", nil
	}
	if err == nil && checkIDs(a, b) == nil {
		s.mergeBases[[2]string{a, b}] = base
	}
	return base, err
}

// Descends reports whether commit's history holds ancestor.
func (r *Repository) Descends(ctx context.Context, commit, ancestor string) bool {
	return offline(r.Git).Run(ctx, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit) == nil
}

// Descends reports whether commit's history holds ancestor. It is false if either is not here.
func (s *Scratch) Descends(ctx context.Context, commit, ancestor string) bool {
	return checkIDs(commit, ancestor) == nil && s.Git.Run(ctx, "merge-base", "--is-ancestor", ancestor, commit) == nil
}

// Repository returns the repository whose objects s borrows.
func (s *Scratch) Repository() *Repository { return s.repo }

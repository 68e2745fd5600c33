package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git/prtemplate"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// Options say what a session is not given.
type Options struct {
	Clean, NoHistory bool
	// Exclude lists absolute paths that never go in, such as forge's own state.
	Exclude []string
	// Onto, if set, is a commit that takes HEAD's place. The files that have uncommitted changes are laid over it.
	Onto string
}

// Snapshot is the repository at the moment that a session starts.
type Snapshot struct {
	// Branch is the user's branch, or empty for a detached HEAD.
	Branch string
	// Head is the user's own commit, or empty on a branch that has none.
	Head string
	// Commit goes into the forge. It is Head, or a root commit with Head's tree that stands in for it.
	Commit string
	Author model.Author
	// Extras describes what goes to the sandbox alone, or is nil if there is nothing.
	Extras *model.Extras
	// Notices tell the user what stays behind. They are safe for a terminal.
	Notices []string

	// temp holds every object and index that reading the repository makes.
	temp       string
	source     source
	submodules []submodule
	lfs        lfsContent
}

// Snapshot reads the repository's state, and writes nothing there. The caller closes it.
func (r *Repository) Snapshot(ctx context.Context, options Options) (*Snapshot, error) {
	s, err := newSnapshot()
	if err != nil {
		return nil, err
	}
	if err := s.read(ctx, r, options); err != nil {
		_ = s.Close()
		if _, explained := errors.AsType[*problem.Error](err); explained || ctx.Err() != nil {
			return nil, err
		}
		return nil, problem.Wrap(err, "cannot read the repository", "Check that `git status` and `git fsck` work there, and that TMPDIR has space.")
	}
	return s, nil
}

func newSnapshot() (*Snapshot, error) {
	temp, err := os.MkdirTemp("", "forge-snapshot-")
	if err == nil {
		temp, err = filepath.Abs(temp)
	}
	if err != nil {
		return nil, problem.Wrap(err, "cannot make a temporary folder",
			"Free some space, or point TMPDIR at a folder that you can write.")
	}
	return &Snapshot{temp: temp}, nil
}

func (s *Snapshot) read(ctx context.Context, r *Repository, options Options) (err error) {
	if s.source, err = borrow(r.Git, filepath.Join(r.CommonDir, "objects"), s.temp); err != nil {
		return err
	}
	excluded := relativeTo(r.Root, append([]string{s.temp}, options.Exclude...))
	var (
		layout    layout
		status    worktree.Status
		committed committed
		settings  settings
		ignore    string
		listErr   error
	)
	err = worktree.Together(
		func() (err error) { layout, err = readLayout(ctx, s.source.git); return err },
		func() (err error) { status, err = worktree.ReadStatus(ctx, s.source.git); return err },
		func() error {
			committed, listErr = listCommitted(ctx, s.source.git, cmp.Or(options.Onto, "HEAD"), excluded)
			return nil
		},
		func() (err error) { settings, err = readSettings(ctx, r.Git); return err },
		func() error { ignore = r.readIgnore(ctx); return nil },
	)
	// A branch with no commit has nothing to list.
	if err != nil || (status.Head != "" && listErr != nil) {
		return cmp.Or(err, listErr)
	}
	s.Head, s.Branch, s.source = cmp.Or(options.Onto, status.Head), status.Branch, s.source.promisedBy(settings.promisor)
	s.Author = settings.author
	if err := s.checkFinished(layout, status); err != nil {
		return err
	}
	if err := s.chooseCommit(ctx, layout.shallow, options.NoHistory); err != nil {
		return err
	}
	changes := slices.DeleteFunc(status.Changes, func(c worktree.Change) bool { return excluded.Cover(c.Path) })
	if changes, s.lfs.edited, err = s.source.findLFSEdits(ctx, changes); err != nil {
		return err
	}
	if options.Clean {
		s.noteClean(changes)
		changes, s.lfs.edited = nil, nil
	}
	s.Extras = &model.Extras{Ignore: ignore, Filters: settings.filters(r), Hooks: settings.hooks(r)}
	s.Extras.Templates = nameSome(prtemplate.Sorted(committed.templates))
	if changes, err = s.takeChanges(ctx, changes); err != nil {
		return err
	}
	if committed.usesLFS || len(s.lfs.edited) > 0 {
		if err := s.takeLFS(ctx, r); err != nil {
			return err
		}
	}
	s.note("folders that cannot be read stay behind", status.Closed)
	err = s.takeSubmodules(ctx, committed, changes)
	if *s.Extras == (model.Extras{}) {
		s.Extras = nil
	}
	return err
}

// chooseCommit uses a stand-in wherever the forge could not be given a whole history.
func (s *Snapshot) chooseCommit(ctx context.Context, shallow, noHistory bool) error {
	whole := s.Head != "" && !shallow && !noHistory
	if whole && s.source.promisor != "" {
		var err error
		if whole, err = s.source.hasHistory(ctx, s.Head); err != nil {
			return err
		}
	}
	if whole {
		s.Commit = s.Head
		return nil
	}
	// The date and the words are part of the id, which has to be the same at every start.
	const date = 946684800
	message, args := "Start with no files", []string{"hash-object", "-t", "tree", "-w", "--stdin"}
	if s.Head != "" {
		message, args = "Start from the files of "+s.Head, []string{"rev-parse", s.Head + "^{tree}"}
	}
	tree, err := s.source.git.Output(ctx, args...)
	if err != nil {
		return err
	}
	s.Commit, err = worktree.Commit(ctx, s.source.git, tree, nil, date, message)
	return err
}

// Close removes what the snapshot made.
func (s *Snapshot) Close() error { return os.RemoveAll(s.temp) }

// note adds a notice that ends in paths, if there are any.
func (s *Snapshot) note(text string, paths []string) {
	if len(paths) > 0 {
		s.Notices = append(s.Notices, text+": "+nameSome(paths))
	}
}

// noteClean counts the changes that --clean leaves out.
func (s *Snapshot) noteClean(changes []worktree.Change) {
	paths := map[string]bool{}
	for _, change := range changes {
		paths[change.Path] = true
	}
	if len(paths) == 1 {
		s.Notices = append(s.Notices, "1 uncommitted change stays behind")
	} else if len(paths) > 1 {
		s.Notices = append(s.Notices, fmt.Sprintf("%d uncommitted changes stay behind", len(paths)))
	}
}

// nameSome fits any number of hostile names on one line.
func nameSome(paths []string) string {
	const maxNames, maxLength = 8, 120
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	var names []string
	for _, path := range paths[:min(len(paths), maxNames)] {
		if len(path) > maxLength {
			path = "…" + strings.ToValidUTF8(path[len(path)-maxLength:], "")
		}
		names = append(names, ui.Line(path))
	}
	if more := len(paths) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git/worktree"
	"forge/pkg/guest/unpack"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/bring"
)

// Absolute returns the path that the user has typed. In a folder outside the worktree, a relative one starts at the top.
func (r *Repository) Absolute(typed string) string {
	if filepath.IsAbs(typed) {
		return filepath.Clean(typed)
	}
	here, _ := os.Getwd()
	if _, inside := r.relative(here); !inside {
		here = r.Root
	}
	return filepath.Join(here, typed)
}

// PathOf is Absolute from the top of the worktree.
func (r *Repository) PathOf(typed string) string {
	typed = r.Absolute(typed)
	// The last name may be a link, which is meant as it is.
	dir, inside := r.relative(filepath.Dir(typed))
	if below, _ := r.relative(typed); below == "." && !inside {
		return below
	}
	return filepath.Join(dir, filepath.Base(typed))
}

// Copy is what git ignores at or below a path of the worktree.
type Copy struct {
	top string
	// roots are the outermost of the ignored paths.
	roots []string
	// named are the paths that the user gave.
	named []string
}

// FindCopy refuses a path with nothing that git ignores, and one that holds any of the excluded absolute paths.
func (r *Repository) FindCopy(ctx context.Context, name string, exclude []string) (Copy, error) {
	cannot := "cannot copy " + name
	if !filepath.IsLocal(name) || slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git") {
		return Copy{}, problem.New(cannot+": it is not among the repository's files", "Put it in the repository, where git ignores it.")
	}
	if _, err := os.Stat(filepath.Join(r.Root, name)); err != nil {
		return Copy{}, problem.Wrap(errors.Unwrap(err), cannot, "Name a file or a folder that exists.")
	}
	roots, err := r.ignoredAt(ctx, name)
	if err != nil {
		return Copy{}, problem.Wrap(err, cannot, "Name a path that is in no submodule, and behind no link.")
	}
	if len(roots) == 0 {
		return Copy{}, problem.New(cannot+": git does not ignore it",
			"What git tracks goes in as it is. To keep another file out of commits, add it to .gitignore.")
	}
	if err := RefuseLinkOut(ctx, filepath.Join(r.Root, name)); err != nil {
		return Copy{}, err
	}
	for _, own := range relativeTo(r.Root, exclude) {
		if unpack.Paths(roots).Cover(own) || (unpack.Paths{own}).Cover(name) {
			return Copy{}, problem.New(cannot+": it has forge's own files", "Name the files that you need one by one.")
		}
	}
	return Copy{top: r.Root, roots: roots, named: []string{name}}, nil
}

func (r *Repository) ignoredAt(ctx context.Context, name string) ([]string, error) {
	if name != "." {
		if whole, err := unpack.Ignored(ctx, r.Git, []string{name}); err != nil || len(whole) > 0 {
			return whole, err
		}
	}
	listed, err := worktree.Paths(ctx, r.Git.With("GIT_LITERAL_PATHSPECS=1"),
		"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--", name)
	if err != nil {
		return nil, err
	}
	// Git also lists a folder that no rule covers, if all that it holds today is ignored.
	return unpack.Ignored(ctx, r.Git, listed)
}

// scannedSize is how much of each copied file is searched for secrets.
const scannedSize = 1 << 20

// Secrets calls visit with each file that looks like a secret, and the reason.
func (c Copy) Secrets(visit func(name string, reason error)) error {
	return unpack.WalkCopies(c.top, c.roots, c.named, func(name, file string, info fs.FileInfo) error {
		if !info.Mode().IsRegular() {
			return nil
		}
		opened, err := os.Open(file) //nolint:gosec // the user asked for it
		if err != nil {
			return problem.Wrap(err, "cannot copy "+name, "Make it a file that you can read.")
		}
		defer func() { _ = opened.Close() }()
		start, err := io.ReadAll(io.LimitReader(opened, scannedSize))
		if err != nil {
			return err
		}
		if reason := checkCopied(path.Base(name), start); reason != nil {
			visit(name, reason)
		}
		return nil
	})
}

var (
	envFileName    = pattern.Lazy(`(?i)^\.env(?:$|[._~-])|\.env$`)
	credentialName = pattern.Lazy(`(?i)credential|secret|^\.(?:netrc|pgpass)$`)
)

func checkCopied(base string, start []byte) error {
	switch {
	case envFileName().MatchString(base):
		return bring.CheckEnvFile(base, start)
	case secretName(base), plainData(base) && credentialName().MatchString(base):
		return errors.New("its name is that of a credential")
	}
	return bring.CheckContent(base, start)
}

// WriteCopies writes the stream that puts copies of one repository in a sandbox.
func WriteCopies(w io.Writer, copies []Copy) error {
	var all Copy
	for _, one := range copies {
		all = Copy{top: one.top, roots: append(all.roots, one.roots...), named: append(all.named, one.named...)}
	}
	return unpack.WriteCopies(w, all.top, all.roots, all.named)
}

// NoticeOfInstructions names the files of instructions for agents that git ignores and that are not copied, if any.
func (r *Repository) NoticeOfInstructions(ctx context.Context, copied []string) string {
	var present []string
	for dir := r.Subfolder; ; dir = filepath.Dir(dir) {
		for _, base := range []string{"CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md", "AGENTS.override.md"} {
			name := filepath.Join(dir, base)
			if _, err := os.Stat(filepath.Join(r.Root, name)); err == nil && !unpack.Paths(copied).Cover(name) {
				present = append(present, name)
			}
		}
		if filepath.Clean(dir) == "." {
			break
		}
	}
	left, _ := unpack.Ignored(ctx, r.Git, present)
	if len(left) == 0 {
		return ""
	}
	typed, _ := filepath.Rel(filepath.Clean(r.Subfolder), left[0])
	return fmt.Sprintf("ignored instructions stay behind: %s. `--copy %s` brings one in", nameSome(left), nameSome([]string{typed}))
}

// CopyOf is all of a file or a folder, wherever it is. The names of its files begin with its own.
func CopyOf(file string) Copy {
	name := []string{filepath.Base(file)}
	return Copy{top: filepath.Dir(file), roots: name, named: name}
}

// Package lfsfilter takes the place of git-lfs in a sandbox, so that any image will do.
// Content that git adds is stored and pushed to the forge. Content that nobody has stays a pointer, and fails no command.
package lfsfilter

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/lfs"
	"forge/pkg/text/usertext"
)

const (
	// Command is the guest's argument that runs Serve. The repository's URL follows it.
	Command = "lfs-filter"
	// HashOnly is the variable that has the filter store nothing.
	HashOnly = "FORGE_LFS_HASH_ONLY=1"
)

// Install makes this program the filter of a repository, whose forge is at url.
func Install(ctx context.Context, repo git.Runner, url string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	command := usertext.ShellQuote(program) + " " + Command + " " + usertext.ShellQuote(url)
	return errors.Join(
		repo.Run(ctx, "config", "filter.lfs.process", command),
		repo.Run(ctx, "config", "filter.lfs.required", "true"))
}

// StoreIn returns the store of the repository in gitDir.
func StoreIn(gitDir string) lfs.Store { return lfs.Store(filepath.Join(gitDir, "lfs")) }

// CurrentStore returns the store of the repository that git would find.
func CurrentStore(ctx context.Context) (lfs.Store, error) {
	var repo git.Runner
	if dir := os.Getenv("GIT_DIR"); dir != "" {
		repo = repo.With("GIT_DIR=" + dir)
	}
	gitDir, err := repo.Output(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	return StoreIn(gitDir), err
}

// filter serves one git command.
type filter struct {
	store  lfs.Store
	door   door
	in     *bufio.Reader
	out    *bufio.Writer
	warned bool
}

// Serve speaks git's protocol for a long-running filter, until git hangs up.
func Serve(ctx context.Context, url string, stdin io.Reader, stdout io.Writer) error {
	store, err := CurrentStore(ctx)
	if err != nil {
		return err
	}
	f := filter{store: store, door: door{url: url}, in: bufio.NewReaderSize(stdin, 1<<16), out: bufio.NewWriterSize(stdout, 1<<16)}
	for _, answer := range [][]string{{"git-filter-server", "version=2"}, {"capability=clean", "capability=smudge"}} {
		if _, err := readList(f.in); err != nil {
			return err
		}
		if err := writeList(f.out, answer...); err != nil {
			return err
		}
	}
	for {
		if _, err := f.in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		if err := f.answer(ctx); err != nil {
			return fmt.Errorf("forge's git-lfs filter: %w", err)
		}
	}
}

// answer filters one file. Git reads nothing until it has sent all of that.
func (f *filter) answer(ctx context.Context) error {
	request, err := readList(f.in)
	if err != nil {
		return err
	}
	convert := f.smudge
	if request == "command=clean" {
		convert = f.clean
	}
	result, err := convert(ctx, &packetReader{r: f.in})
	if err != nil {
		return err
	}
	defer func() { _ = result.Close() }()
	if err := writeList(f.out, "status=success"); err != nil {
		return err
	}
	if _, err := io.Copy(packetWriter{f.out}, result); err != nil {
		return err
	}
	// One flush ends the content, and another leaves the status as it is.
	return errors.Join(writeList(f.out), writeList(f.out))
}

func (f *filter) clean(_ context.Context, file io.Reader) (io.ReadCloser, error) {
	start, err := io.ReadAll(io.LimitReader(file, lfs.MaxPointer))
	if err != nil || !lfs.IsContent(start) {
		return io.NopCloser(bytes.NewReader(start)), err
	}
	var p lfs.Pointer
	content := io.MultiReader(bytes.NewReader(start), file)
	if slices.Contains(os.Environ(), HashOnly) {
		p, err = lfs.Hash(content)
	} else {
		p, err = f.store.Put(content, func(p lfs.Pointer) error {
			if f.store.Has(p) {
				return nil
			}
			return markOutgoing(f.store, p)
		})
	}
	return io.NopCloser(strings.NewReader(p.String())), err
}

func (f *filter) smudge(ctx context.Context, blob io.Reader) (io.ReadCloser, error) {
	stored, err := io.ReadAll(blob)
	asStored := io.NopCloser(bytes.NewReader(stored))
	// Cleaning must give the same blob again, or the file would show as changed.
	p, _ := lfs.Parse(string(stored[:min(len(stored), lfs.MaxPointer)]))
	if err != nil || p.Size == 0 || p.String() != string(stored) {
		return asStored, err
	}
	if f.store.Has(p) || f.door.download(ctx, f.store, p) {
		return f.store.Open(p)
	}
	if !f.warned {
		f.warned = true
		_, _ = fmt.Fprintln(os.Stderr, "forge: some git-lfs files stay pointers, because the sandbox was not given their content")
	}
	return asStored, nil
}

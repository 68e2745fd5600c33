// Package transfer carries a file or a folder between the user's machine and a sandbox, as a tar whose top is ".".
// Both ends use it, and the one that receives trusts nothing in the stream.
package transfer

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"forge/pkg/guest/unpack"
	"forge/pkg/text/problem"
)

// Find returns the file or folder that source is, or links to.
func Find(source string) (string, error) {
	info, err := os.Stat(source)
	if err != nil {
		return "", problem.Wrap(errors.Unwrap(err), fmt.Sprintf("cannot copy %q", source), "Name a file or a folder that exists.")
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return "", problem.New(fmt.Sprintf("cannot copy %q: it is a device, a pipe or a socket", source), "Name a file or a folder.")
	}
	return filepath.EvalSymlinks(source)
}

// Pack writes the stream of source. Of a .git, it sends only the name, so that the other end can say what is missing.
func Pack(w io.Writer, source string) error {
	top, err := Find(source)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, 60<<10)
	archive := tar.NewWriter(buffered)
	err = unpack.WalkCopies(top, []string{"."}, nil, func(_, file string, info fs.FileInfo) error {
		name, _ := filepath.Rel(top, file)
		if !InGit(name) {
			return PackEntry(archive, name, file, info)
		}
		if err := archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeDir}); err != nil || !info.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

// PackEntry writes a file, a folder or a link to an archive, as name.
func PackEntry(archive *tar.Writer, name, file string, info fs.FileInfo) error {
	header := &tar.Header{Name: name, Typeflag: tar.TypeDir, Mode: int64(info.Mode().Perm())}
	if info.Mode().Type() == fs.ModeSymlink {
		header.Typeflag = tar.TypeSymlink
		header.Linkname, _ = os.Readlink(file)
	}
	if !info.Mode().IsRegular() {
		return archive.WriteHeader(header)
	}
	opened, err := os.Open(file) //nolint:gosec // the user asked for it
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err = io.CopyN(archive, opened, header.Size); errors.Is(err, io.EOF) {
		return problem.New(fmt.Sprintf("%q shrank while it was copied", file), "Try again once nothing writes to it.")
	}
	return err
}

// PackContent writes the stream of one file that is in memory.
func PackContent(w io.Writer, content []byte) error {
	archive := tar.NewWriter(w)
	if err := archive.WriteHeader(&tar.Header{Name: ".", Mode: 0o644, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return errors.Join(err, archive.Close())
}

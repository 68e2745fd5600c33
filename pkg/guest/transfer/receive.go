package transfer

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"forge/pkg/text/problem"
)

// The limits of one copy.
const (
	maxBytes   = 8 << 30
	maxEntries = 250_000
	maxDepth   = 64
	maxPath    = 1000
)

// Limits states them.
const Limits = "8 GiB, 250,000 files, 64 levels of folders and 1,000 bytes in a path"

var errTooMuch = problem.New("the copy is too large", "One copy has at most "+Limits+". Copy a part at a time.")

// receiver writes the entries of a stream, after its top, into a new folder that nothing else writes to.
type receiver struct {
	root    *os.Root
	folders map[string]bool
	// links wait until the end, so that nothing is written through one.
	links       []link
	bytes       int64
	entries     int
	files, left []string
}

type link struct{ name, target string }

func (r *receiver) receive(archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return r.makeLinks()
		}
		if err == nil {
			err = r.add(header, archive)
		}
		if err != nil {
			return err
		}
	}
}

func (r *receiver) add(header *tar.Header, content io.Reader) error {
	name := strings.TrimSuffix(header.Name, "/")
	r.entries++
	r.bytes += min(max(header.Size, 0), maxBytes+1)
	switch {
	case r.bytes > maxBytes, r.entries > maxEntries:
		return errTooMuch
	case max(len(name), len(header.Linkname)) > maxPath, strings.Count(name, "/") >= maxDepth:
		return errTooMuch
	case InGit(name):
		r.leave(name, "git's own")
	case name != path.Clean(name), path.Base(name) == "..", !r.folders[path.Dir(name)]:
		return fmt.Errorf("the copy has the path %q, which is in none of its folders", name)
	case header.Typeflag == tar.TypeDir:
		r.folders[name] = true
		return explainClash(name, r.root.Mkdir(name, 0o755))
	case header.Typeflag == tar.TypeReg:
		r.files = append(r.files, name)
		return explainClash(name, writeFile(r.root, name, header, content))
	case header.Typeflag != tar.TypeSymlink:
		r.leave(name, "no plain file")
	case staysInside(name, header.Linkname):
		r.links = append(r.links, link{name, header.Linkname})
	default:
		r.leave(name, strayLink)
	}
	return nil
}

const strayLink = "a link to something that is not copied"

// makeLinks keeps only those that lead to a part of the copy. Any other could come to name a file of the receiver's.
func (r *receiver) makeLinks() error {
	for _, l := range r.links {
		if err := r.root.Symlink(l.target, l.name); err != nil {
			return explainClash(l.name, err)
		}
	}
	for _, l := range r.links {
		if _, err := r.root.Stat(l.name); err == nil {
			r.files = append(r.files, l.name)
			continue
		}
		r.leave(l.name, strayLink)
		if err := r.root.Remove(l.name); err != nil {
			return err
		}
	}
	return nil
}

func (r *receiver) leave(name, reason string) { r.left = append(r.left, name+" ("+reason+")") }

// writeFile gives the file no special bit, and lets nobody but its owner write to it.
func writeFile(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	if header.Size > maxBytes {
		return errTooMuch
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode()&0o755|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func explainClash(name string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return problem.New(fmt.Sprintf("the copy has %q twice, perhaps in another letter case", name), "Rename one of the two.")
	}
	return err
}

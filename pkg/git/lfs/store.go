package lfs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// ErrMismatch means that content is not what its pointer says.
var ErrMismatch = errors.New("the content does not have its pointer's hash and size")

// Store is a folder such as .git/lfs.
type Store string

// Path is where a pointer's content belongs.
func (s Store) Path(p Pointer) string {
	return filepath.Join(string(s), "objects", p.OID[:2], p.OID[2:4], p.OID)
}

// Has goes by the size alone.
func (s Store) Has(p Pointer) bool {
	info, err := os.Stat(s.Path(p))
	return err == nil && info.Mode().IsRegular() && info.Size() == p.Size
}

// Open does not check the content.
func (s Store) Open(p Pointer) (*os.File, error) { return os.Open(s.Path(p)) }

// Put stores content, and returns its pointer. accept is called before the content takes its place, and may refuse it.
func (s Store) Put(content io.Reader, accept func(Pointer) error) (Pointer, error) {
	dir := filepath.Join(string(s), "tmp")
	if err := makeFolder(dir); err != nil {
		return Pointer{}, err
	}
	file, err := os.CreateTemp(dir, "forge-")
	if err != nil {
		return Pointer{}, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	p, err := Hash(io.TeeReader(content, file))
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return p, err
	}
	if err := accept(p); err != nil {
		return p, err
	}
	if err := makeFolder(filepath.Dir(s.Path(p))); err != nil {
		return p, err
	}
	return p, os.Rename(file.Name(), s.Path(p))
}

func makeFolder(path string) error {
	return os.MkdirAll(path, 0o755) //nolint:gosec // the mode that git-lfs gives
}

// Receive stores content only if it is what want stands for.
func (s Store) Receive(want Pointer, content io.Reader) error {
	_, err := s.Put(io.LimitReader(content, want.Size+1), func(got Pointer) error {
		if got != want {
			return ErrMismatch
		}
		return nil
	})
	return err
}

// CopyFrom is Receive from another store.
func (s Store) CopyFrom(other Store, p Pointer) error {
	file, err := other.Open(p)
	if err != nil {
		return err
	}
	return errors.Join(s.Receive(p, file), file.Close())
}

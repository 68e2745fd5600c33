// Package privatefile writes files that may hold a secret. Only the user can read them, and nobody sees a part of one.
package privatefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Write leaves the old content or the new, even after a power cut. It makes the folder if need be.
func Write(path string, content io.Reader) error { return replace(path, content, true) }

// WriteVolatile is Write for a file that is of no use after a power cut. It does not wait for the disk.
func WriteVolatile(path string, content io.Reader) error { return replace(path, content, false) }

func replace(path string, content io.Reader, durable bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), draftPrefix(path))
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, content)
	if durable {
		err = errors.Join(err, draft.Sync())
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

func draftPrefix(path string) string { return "." + filepath.Base(path) + "~" }

// Remove deletes a file, if it exists, and the copies that a killed writer has left beside it.
func Remove(path string) error {
	entries, err := os.ReadDir(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if name := entry.Name(); name == filepath.Base(path) || strings.HasPrefix(name, draftPrefix(path)) {
			if failure := os.Remove(filepath.Join(filepath.Dir(path), name)); !errors.Is(failure, fs.ErrNotExist) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

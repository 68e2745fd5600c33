//go:build linux

package sidecar

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"forge/pkg/api/guestapi"
	"forge/pkg/guest/transfer"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// empty deletes what folders hold.
func empty(folders []string) (err error) {
	for _, folder := range folders {
		// Nothing can be deleted from a folder that the service has made read-only.
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() && path != folder {
				_ = os.Chmod(path, 0o700) //nolint:gosec // a folder
			}
			return nil
		})
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			// An engine may mount something of its own there, as Podman does in /run.
			if failure := os.RemoveAll(filepath.Join(folder, entry.Name())); !errors.Is(failure, syscall.EBUSY) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// fill gives a service's empty folders what its image has there, and then the files that pack has sent.
func fill(service guestapi.Service, seeds string, packed io.Reader) error {
	seeded, sent := io.Pipe()
	defer func() { _ = seeded.Close() }()
	go func() {
		var files []model.ServiceFile
		for _, folder := range service.Writable {
			if _, err := os.Stat(filepath.Join(seeds, folder)); err == nil {
				files = append(files, model.ServiceFile{Source: folder[1:], Target: folder, IsDir: true})
			}
		}
		sent.CloseWithError(pack(sent, seeds, files))
	}()
	err := unpack(seeded)
	for _, folder := range service.Folders {
		err = errors.Join(err, os.MkdirAll(folder, 0o755)) //nolint:gosec // the usual mode
	}
	if err == nil {
		err = unpack(packed)
	}
	if err != nil {
		return explain(service.Name, "cannot get its files: "+err.Error(), "")
	}
	return nil
}

// pack writes an archive of files below dir, each under its target's name.
func pack(w io.Writer, dir string, files []model.ServiceFile) error {
	archive := tar.NewWriter(w)
	for _, file := range files {
		if file.Source == "" {
			err := archive.WriteHeader(&tar.Header{Name: file.Target, Mode: 0o644, Size: int64(len(file.Content))})
			if _, writeErr := io.WriteString(archive, file.Content); err != nil || writeErr != nil {
				return errors.Join(err, writeErr)
			}
			continue
		}
		top, err := filepath.EvalSymlinks(filepath.Join(dir, file.Source))
		if info, _ := os.Stat(top); err != nil || info.IsDir() != file.IsDir {
			return problem.New(fmt.Sprintf("a service needs %s, which the checkout no longer has as it was", file.Source),
				"Put it back, or change the Compose file and start a new session.")
		}
		err = filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			if info.Name() == ".git" && info.IsDir() {
				return filepath.SkipDir
			}
			if info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
				return nil
			}
			return transfer.PackEntry(archive, file.Target+path[len(top):], path, info)
		})
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// unpack trusts every name, because whoever can send one can also run a command here.
func unpack(packed io.Reader) error {
	for archive := tar.NewReader(packed); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = unpackEntry(header, archive)
		}
		if err != nil {
			return err
		}
	}
}

func unpackEntry(header *tar.Header, content io.Reader) error {
	mode := header.FileInfo().Mode().Perm()
	if err := os.MkdirAll(filepath.Dir(header.Name), 0o755); err != nil { //nolint:gosec // the usual mode
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return os.MkdirAll(header.Name, mode|0o700)
	case tar.TypeSymlink:
		_ = os.Remove(header.Name)
		return os.Symlink(header.Linkname, header.Name)
	}
	// A seed may have this name too. A link on the read-only root stays, and leads to where the file goes.
	_ = os.Remove(header.Name)
	file, err := os.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

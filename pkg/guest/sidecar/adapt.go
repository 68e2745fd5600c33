//go:build linux

package sidecar

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/text/pattern"
)

var hasID = pattern.Lazy(`(?m)^[^:\n]*:[^:\n]*:1000:`)

// Adapt makes the image at root fit to run as user 1000. It is a step of the image's build.
func Adapt(root string) error {
	// A client such as pg_isready gives up if its user has no name.
	err := errors.Join(
		addAccount(filepath.Join(root, "etc/passwd"), "service:x:1000:1000::/tmp:/bin/sh"),
		addAccount(filepath.Join(root, "etc/group"), "service:x:1000:"))
	for _, folder := range guestapi.ScratchFolders() {
		err = errors.Join(err, copyOutline(filepath.Join(root, folder), filepath.Join(root, guestapi.SidecarSeeds, folder)))
	}
	return err
}

// addAccount adds a line to a list of users or groups, if the image has that as a plain file and it lacks the id.
func addAccount(file, line string) error {
	if info, _ := os.Lstat(file); info == nil || !info.Mode().IsRegular() {
		return nil
	}
	accounts, err := os.ReadFile(file) // #nosec G304 -- the image's own
	if err != nil || hasID().Match(accounts) {
		return err
	}
	added := strings.TrimLeft(strings.TrimRight(string(accounts), "\n")+"\n"+line+"\n", "\n")
	return os.WriteFile(file, []byte(added), 0o644) //nolint:gosec // it keeps its mode
}

// copyOutline copies folders and links. nginx, for one, expects its folder in /var/cache, and links its logs to its output.
func copyOutline(from, to string) error {
	if info, _ := os.Lstat(from); info == nil || !info.IsDir() {
		return nil
	}
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(to+path[len(from):], 0o755) //nolint:gosec // the usual mode
		}
		if target, err := os.Readlink(path); err == nil {
			_ = os.Symlink(target, to+path[len(from):]) //nolint:gosec // A volume's copy may have it already.
		}
		return nil
	})
}

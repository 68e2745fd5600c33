// Package config finds forge's folders and reads its settings.
package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"

	"forge/pkg/text/problem"
)

// maxSocketPath is below the limit of a Unix socket's address on Linux (108) and macOS (104).
const maxSocketPath = 100

// Paths are one install's folders.
type Paths struct {
	Config string
	State  string
}

// FindPaths returns FORGE_HOME, or else the XDG folders.
func FindPaths() (Paths, error) {
	if home := os.Getenv("FORGE_HOME"); home != "" {
		home, err := filepath.Abs(home)
		return Paths{Config: home, State: home}, err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return Paths{}, problem.Wrap(err, "cannot find your home folder", "Set HOME or FORGE_HOME.")
	}
	folder := func(variable, fallback string) string {
		if dir := os.Getenv(variable); filepath.IsAbs(dir) {
			return filepath.Join(dir, "forge")
		}
		return filepath.Join(home, fallback, "forge")
	}
	return Paths{Config: folder("XDG_CONFIG_HOME", ".config"), State: folder("XDG_STATE_HOME", ".local/state")}, nil
}

// File is the user's settings.
func (p Paths) File() string { return filepath.Join(p.Config, "config.env") }

// RepositoryFile is the user's settings for one repository.
func (p Paths) RepositoryFile(slug string) string {
	return filepath.Join(p.Config, "repos", slug+".env")
}

// Identities says which repository has which slug. It is kept with the settings, because it decides whose they are.
func (p Paths) Identities() string { return filepath.Join(p.Config, "identities.jsonl") }

// Log is the supervisor's log.
func (p Paths) Log() string { return filepath.Join(p.State, "supervisor.log") }

// Socket is the supervisor's socket. Its folder is its owner's alone.
func (p Paths) Socket() string {
	if socket := filepath.Join(p.State, "run", "forge.sock"); len(socket) <= maxSocketPath {
		return socket
	}
	// TMPDIR differs between shells, and every shell must arrive at the same name.
	sum := sha256.Sum256([]byte(p.State))
	return fmt.Sprintf("/tmp/forge-%d/%x.sock", os.Getuid(), sum[:8])
}

// Lock is held by the supervisor for as long as it lives.
func Lock(paths Paths) *flock.Flock {
	return flock.New(filepath.Join(paths.State, "supervisor.lock"))
}

// Create makes the state folder and the socket's, and checks that nobody else controls the socket's.
func (p Paths) Create() error {
	socketDir := filepath.Dir(p.Socket())
	for _, dir := range []string{p.State, socketDir} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return problem.Wrap(err, "cannot make forge's state folder", "Set FORGE_HOME to a folder that you can write to.")
		}
	}
	info, err := os.Lstat(socketDir)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return problem.New(socketDir+" is not a folder of yours alone, so the supervisor's socket would not be private",
			"Remove it, or set FORGE_HOME to another folder.")
	}
	return nil
}

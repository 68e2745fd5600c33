package config

import (
	"os"
	"path/filepath"
	"syscall"

	"forge/pkg/text/problem"
)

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

package config

import (
	"path/filepath"

	"github.com/gofrs/flock"
)

// Lock is held by the supervisor for as long as it lives.
func Lock(paths Paths) *flock.Flock {
	return flock.New(filepath.Join(paths.State, "supervisor.lock"))
}

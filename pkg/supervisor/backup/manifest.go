package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"forge/pkg/config/privatefile"
	"forge/pkg/model"
)

const (
	manifestFile = "manifest.json"
	// waitingFile marks a session that could not be restored. Its backup is the only copy of its work.
	waitingFile = "waiting"
	format      = 1
)

// manifest describes the backup of one session. Writing it is what makes a new pack count.
type manifest struct {
	Version int    `json:"version"`
	Session string `json:"session"`
	// Refs has the id of each ref by its name.
	Refs map[string]string `json:"refs"`
	// Checkpoint and Conversation are what the session's record had.
	Checkpoint   model.Saved `json:"checkpoint"`
	Conversation string      `json:"conversation"`
	// Bases are the user's commits that the work stands on.
	Bases []string `json:"bases"`
	// Packs are in order. The first stands alone, and each later one holds changes to those before it.
	Packs []string `json:"packs"`
	// Peak is the largest that the work has been, before compression, since the first pack was written.
	Peak int64 `json:"peak"`
}

func (m manifest) tips() []string { return slices.Compact(slices.Sorted(maps.Values(m.Refs))) }

// userBranches says where the user's branches were in the forge.
type userBranches struct {
	Refs map[string]string `json:"refs"`
	// Head is the ref of the default branch.
	Head string `json:"head"`
}

// sessionPath adds a hash to the name, for file systems that ignore case.
func (b *Backup) sessionPath(slug, session string) string {
	return b.repositoryPath(slug, "sessions", fmt.Sprintf("%s-%.4x", session, sha256.Sum256([]byte(session))))
}

// sessionPaths returns the folders of a repository's sessions.
func (b *Backup) sessionPaths(slug string) []string {
	paths := folders(b.repositoryPath(slug, "sessions"))
	for i, name := range paths {
		paths[i] = b.repositoryPath(slug, "sessions", name)
	}
	return paths
}

func isWaiting(folder string) bool { return folder != "" && exists(filepath.Join(folder, waitingFile)) }

// Waiting reports whether a session's work is only in the backup, because it could not be restored.
func (b *Backup) Waiting(slug, session string) bool { return isWaiting(b.sessionPath(slug, session)) }

func readManifest(folder string) (manifest, error) {
	m, err := readJSON[manifest](filepath.Join(folder, manifestFile))
	if err == nil && m.Version > format {
		err = fmt.Errorf("it has format %d, and this forge reads up to %d", m.Version, format)
	}
	return m, err
}

// readJSON returns the zero value for a file that is not there.
func readJSON[T any](file string) (value T, err error) {
	encoded, err := os.ReadFile(file) // #nosec G304 -- the install's own state
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	return value, err
}

// writeJSON leaves alone a file that has the value already.
func writeJSON[T any](file string, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if old, _ := os.ReadFile(file); bytes.Equal(old, encoded) { // #nosec G304 -- the install's own state
		return nil
	}
	return privatefile.Write(file, bytes.NewReader(encoded))
}

func removeFiles(folder string, unwanted func(name string) bool) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if unwanted(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, entry.Name())))
		}
	}
	return err
}

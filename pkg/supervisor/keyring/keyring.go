// Package keyring holds the secrets that the gateway uses for a session, for as long as that session runs.
package keyring

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"forge/pkg/config/privatefile"
	"forge/pkg/model"
	"forge/pkg/supervisor/activity"
)

// Folder has private files for each running session, so that a new supervisor can go on.
// They are not in the database, which keeps what it has deleted.
type Folder string

func (f Folder) path(session string) string { return filepath.Join(string(f), session+".json") }

// Write stores a session's keyring.
func (f Folder) Write(session string, keys model.Secrets) error {
	return privatefile.WriteVolatileJSON(f.path(session), keys)
}

// Read returns a session's keyring.
func (f Folder) Read(session string) (model.Secrets, error) {
	return read[model.Secrets](f.path(session))
}

func (f Folder) activityPath(session string) string {
	return filepath.Join(string(f), session+".activity")
}

// WriteActivity stores what a session's agent is doing. That quotes the user's prompt, which the database must not keep either.
func (f Folder) WriteActivity(session string, memory activity.Memory) error {
	return privatefile.WriteVolatileJSON(f.activityPath(session), memory)
}

// ReadActivity returns what WriteActivity last stored.
func (f Folder) ReadActivity(session string) (activity.Memory, error) {
	return read[activity.Memory](f.activityPath(session))
}

// Forget removes a session's keyring and its activity, if it has them.
func (f Folder) Forget(session string) error {
	return errors.Join(privatefile.Remove(f.path(session)), privatefile.Remove(f.activityPath(session)))
}

func read[T any](path string) (value T, err error) {
	encoded, err := os.ReadFile(path) // #nosec G304 -- the install's own state
	if err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	return value, err
}

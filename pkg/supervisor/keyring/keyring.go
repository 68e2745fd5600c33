// Package keyring holds the secrets that the gateway uses for a session, for as long as that session runs.
package keyring

import (
	"bytes"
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
	encoded, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	return privatefile.WriteVolatile(f.path(session), bytes.NewReader(encoded))
}

// Read returns a session's keyring.
func (f Folder) Read(session string) (keys model.Secrets, err error) {
	encoded, err := os.ReadFile(f.path(session))
	if err == nil {
		err = json.Unmarshal(encoded, &keys)
	}
	return keys, err
}

func (f Folder) activityPath(session string) string {
	return filepath.Join(string(f), session+".activity")
}

// WriteActivity stores what a session's agent is doing. That quotes the user's prompt, which the database must not keep either.
func (f Folder) WriteActivity(session string, memory activity.Memory) error {
	encoded, err := json.Marshal(memory)
	if err != nil {
		return err
	}
	return privatefile.WriteVolatile(f.activityPath(session), bytes.NewReader(encoded))
}

// ReadActivity returns what WriteActivity last stored.
func (f Folder) ReadActivity(session string) (memory activity.Memory, err error) {
	encoded, err := os.ReadFile(f.activityPath(session))
	if err == nil {
		err = json.Unmarshal(encoded, &memory)
	}
	return memory, err
}

// Forget removes a session's keyring and its activity, if it has them.
func (f Folder) Forget(session string) error {
	return errors.Join(privatefile.Remove(f.path(session)), privatefile.Remove(f.activityPath(session)))
}

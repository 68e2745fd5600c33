// Package keyring holds the secrets that the gateway uses for a session, for as long as that session runs.
package keyring

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"forge/pkg/config/privatefile"
	"forge/pkg/model"
)

// Folder has one private file for each running session, so that a new supervisor can go on.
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

// Forget removes a session's keyring, if it has one.
func (f Folder) Forget(session string) error { return privatefile.Remove(f.path(session)) }

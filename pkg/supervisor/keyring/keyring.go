// Package keyring holds the secrets that the gateway uses for a session, for as long as that session runs.
package keyring

import (
	"encoding/json"
	"os"
	"path/filepath"

	"bytes"

	"forge/pkg/config/privatefile"
	"forge/pkg/gateway/anthropic"
	"forge/pkg/gateway/registry"
)

// Keyring is the user's way out. None of it enters a sandbox.
type Keyring struct {
	Network Network `json:"network"`
	// Anthropic, when set, stands in place of Ollama.
	Anthropic *anthropic.Access `json:"anthropic"`
	GitHub    GitHub            `json:"github"`
	Sources   registry.Sources  `json:"sources"`
	Authority Authority         `json:"authority"`
}

// Authority is the certificate and the key, in DER, with which the gateway answers a sandbox's HTTPS.
type Authority struct {
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

// GitHub is the one repository whose issues and PRs the agent may read.
type GitHub struct {
	API   string `json:"api"`
	Repo  string `json:"repo"`
	Token string `json:"token"`
}

// Folder has one private file for each running session, so that a new supervisor can go on.
// They are not in the database, which keeps what it has deleted.
type Folder string

func (f Folder) path(session string) string { return filepath.Join(string(f), session+".json") }

// Write stores a session's keyring.
func (f Folder) Write(session string, keys Keyring) error {
	encoded, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	return privatefile.WriteVolatile(f.path(session), bytes.NewReader(encoded))
}

// Read returns a session's keyring.
func (f Folder) Read(session string) (keys Keyring, err error) {
	encoded, err := os.ReadFile(f.path(session))
	if err == nil {
		err = json.Unmarshal(encoded, &keys)
	}
	return keys, err
}

// Forget removes a session's keyring, if it has one.
func (f Folder) Forget(session string) error { return privatefile.Remove(f.path(session)) }

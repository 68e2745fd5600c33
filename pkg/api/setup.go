package api

import "forge/pkg/api/wire"

// RunSetup makes sure of the set-up's result for the user's commit. It makes call-backs as Run does.
const RunSetup wire.Op[Request[SetupRequest], wire.None] = "set up"

// AskSources asks for the model.Registries of every package door, as JSON.
const AskSources wire.Callback[wire.None] = "sources"

// SetupRequest describes the sessions that a set-up is for.
type SetupRequest struct {
	StartRequest
	// Rebuild runs it again, from nothing. Optional lets the user go on without if it fails.
	Rebuild  bool `json:"rebuild"`
	Optional bool `json:"-"`
}

package api

import "forge/pkg/api/wire"

// ListBases returns the Bases of each of a repository's copies in the forge, by its slug.
const ListBases wire.Op[Request[wire.None], map[string]Bases] = "list bases"

// Bases says what a repository of the forge has of the user's.
type Bases struct {
	// Local has the user's name for each of their branches, by the forge's.
	Local map[string]string `json:"local"`
	// StandIns is as in ItemDetails.
	StandIns map[string]string `json:"standIns"`
}

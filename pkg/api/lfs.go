package api

import "forge/pkg/api/wire"

const (
	// Carriers lists, by OID, the commits that claim to hold git-lfs content in the forge's repository with a slug.
	Carriers wire.Op[Request[string], map[string][]string] = "carriers"
	// AddCarrier stores git-lfs content of the user's among a session's refs. The carrier's pack follows as a stream.
	AddCarrier wire.Op[Request[Carrier], wire.None] = "add carrier"
)

// Carrier is a commit that holds git-lfs content.
type Carrier struct {
	Slug    string `json:"slug"`
	Session string `json:"session"`
	OID     string `json:"oid"`
	Commit  string `json:"commit"`
}

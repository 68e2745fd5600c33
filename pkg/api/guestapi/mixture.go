package guestapi

import (
	"forge/pkg/api/wire"
	"forge/pkg/git/mixture"
)

// The calls for a proof. Each comes before any code of the repository has run in the box.
const (
	// Compare reads what the checkout's commit does to the tests of an earlier one.
	Compare wire.Op[CompareRequest, mixture.Changes] = "compare"
	// Mix gives the checkout another commit's tests. A pack of what the box lacks for that follows as Data, and may be empty.
	Mix wire.Op[MixRequest, wire.None] = "mix"
)

// CompareRequest names the checkout's folder, and the earlier commit.
type CompareRequest struct {
	Dir   string        `json:"dir"`
	Base  string        `json:"base"`
	Rules mixture.Rules `json:"rules"`
}

// MixRequest names the checkout's folder.
type MixRequest struct {
	Dir    string         `json:"dir"`
	Recipe mixture.Recipe `json:"recipe"`
	Rules  mixture.Rules  `json:"rules"`
}

package api

import (
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// HandOver moves a PR's branch to a commit that was made outside the forge. The pack follows, as a stream.
const HandOver wire.Op[Request[HandOverRequest], wire.None] = "hand over"

// HandOverRequest moves the branch only if it is still at Old.
type HandOverRequest struct {
	ID  int64  `json:"id"`
	Old string `json:"old"`
	New string `json:"new"`
	// Added are the commits that are new to the PR. Removed are those that the user has taken out of it.
	Added   []model.Added `json:"added"`
	Removed []string      `json:"removed"`
}

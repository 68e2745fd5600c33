package api

// LostCommit is the payload of NeedCommit. The answer is a pack of the commit and its history,
// or an empty stream if the user's repository cannot give that.
type LostCommit struct {
	ID string `json:"id"`
	// StandIn says that ID is a root commit that stands in for Original, which is empty for a branch with no commit.
	StandIn  bool   `json:"standIn"`
	Original string `json:"original"`
	// Haves are commits that the forge has again.
	Haves []string `json:"haves"`
}

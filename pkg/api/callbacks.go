package api

import "forge/pkg/api/wire"

// What the supervisor asks of a command, which alone has the user's repository and terminal.
const (
	// AskPack asks for a pack of StartRequest.Commit, without what the given commits reach.
	AskPack wire.Callback[[]string] = "pack"
	// AskExtras asks for the stream that Spec.Extras describes.
	AskExtras wire.Callback[wire.None] = "extras"
	// AskCommit asks for a pack of a commit and its history. It is empty if the user's repository cannot give that.
	AskCommit wire.Callback[LostCommit] = "commit"
	// AskDescends asks whether StartRequest.Commit descends from the given commit.
	AskDescends wire.Question[string] = "descends"
	// AskUser puts a question to the user.
	AskUser wire.Question[string] = "user"
)

// LostCommit is a commit of the user's that the forge has lost.
type LostCommit struct {
	ID string `json:"id"`
	// StandIn says that ID is a root commit that stands in for Original, which is empty for a branch with no commit.
	StandIn  bool   `json:"standIn"`
	Original string `json:"original"`
	// Haves are commits that the forge has again.
	Haves []string `json:"haves"`
}

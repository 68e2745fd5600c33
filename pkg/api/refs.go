package api

import (
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// Sync gives a session the user's branches and tags as they are now.
const Sync wire.Op[Request[SyncRequest], Synced] = "sync"

// SyncRequest names a session as the user did.
type SyncRequest struct {
	Session string `json:"session"`
	// ForPull says that the user has commits for the session's PR, so that a base which cannot move is no failure.
	ForPull bool `json:"forPull"`
}

// Synced is what Sync has done.
type Synced struct {
	Session string `json:"session"`
	// Running is false for a session that gets the refs at its next run. Told says that its agent has been sent a message.
	Running bool               `json:"running"`
	Told    bool               `json:"told"`
	Moved   []model.UserBranch `json:"moved"`
}

// What the supervisor asks about the user's refs.
const (
	// AskRefs asks for UserRefs, as JSON, with the branch of the given name. A command that cannot tell answers nothing.
	AskRefs wire.Callback[string] = "refs"
	// AskTags asks for model.Tags, as JSON. No answer means that those which the supervisor has are still right.
	AskTags wire.Callback[TagsRequest] = "tags"
	// AskDescends asks whether one commit has another in its history.
	AskDescends wire.Question[Ancestry] = "descends"
)

// UserRefs says where the user's refs are.
type UserRefs struct {
	// Default has no name if the repository has no default branch.
	Branch  BranchTips `json:"branch"`
	Default BranchTips `json:"default"`
	// Tags changes whenever a tag does, and is empty if there is none.
	Tags string `json:"tags"`
}

// BranchTips has no tip for a branch that is gone. It has several, the likeliest first, if the branch and its remote's have diverged.
type BranchTips struct {
	Name string `json:"name"`
	Tips []Tip  `json:"tips"`
}

// Tip is a commit whose pack AskCommit gives.
type Tip struct {
	Commit string `json:"commit"`
	// Fetched means that the command has it from GitHub, and the user's own branch may not have it yet.
	Fetched bool `json:"fetched,omitempty"`
}

// TagsRequest asks for the tags in the history of Tips.
type TagsRequest struct {
	Tips []string `json:"tips"`
	// Covered are commits in whose history the supervisor has every tag already.
	Covered []string `json:"covered"`
}

// Ancestry is two commits, by their ids.
type Ancestry struct {
	Commit   string `json:"commit"`
	Ancestor string `json:"ancestor"`
}

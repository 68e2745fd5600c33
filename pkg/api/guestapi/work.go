package guestapi

import "forge/pkg/model"

// SaveRequest asks for a checkpoint.
type SaveRequest struct {
	Dir string `json:"dir"`
	// Ref is the new ref to push.
	Ref string `json:"ref"`
	// InForge lists the session's start commit, then the tips of the forge's branches. The sandbox's own
	// tracking refs prove nothing. It lists no checkpoint, because each one has to hold all the work.
	InForge []string `json:"inForge"`
	// Users are the tips of the user's branches that the checkout was given. InForge lists them too.
	Users []string `json:"users,omitempty"`
	// Extras is what the checkout started with, which is not the agent's work.
	Extras *model.Extras `json:"extras,omitempty"`
	// Previous is the last outcome. If nothing has changed since, it is the outcome again, and nothing is pushed.
	Previous model.Saved `json:"previous"`
	// Dropped is the list of the last reply.
	Dropped []model.Dropped `json:"dropped,omitempty"`
	// Crashed means that the sandbox died since Previous, so that files may have lost their content.
	Crashed bool `json:"crashed,omitempty"`
	// Urgent asks for the newest content of a large file, however lately it was saved.
	Urgent bool `json:"urgent,omitempty"`
	// Large asks for no checkpoint, but for some of the large files that wait to be pushed to Ref.
	Large bool `json:"large,omitempty"`
	// Tidy lets the guest delete the objects of older checkpoints. No request for large files may be under way.
	Tidy bool `json:"tidy,omitempty"`
}

// SaveReply answers a SaveRequest.
type SaveReply struct {
	model.Saved
	// About names the last commit and the first few files of a new checkpoint.
	About string `json:"about,omitempty"`
	// Dropped is the request's list, oldest first, with what is newly missing and without what has come back.
	Dropped []model.Dropped `json:"dropped,omitempty"`
	// Waiting counts the large files that are due, and whose newest content the checkpoint lacks.
	Waiting int `json:"waiting,omitempty"`
	// Ignored, in the reply to Save, names the build output that git ignores.
	Ignored []string `json:"ignored,omitempty"`
}

// RestoreRequest asks for a session's work to be put back in a new checkout of its start commit.
type RestoreRequest struct {
	// Dir is empty if the new checkout is right as it is.
	Dir   string      `json:"dir"`
	Saved model.Saved `json:"saved"`
	// Pushed names the session's branches in the forge, without refs/heads/.
	Pushed []string `json:"pushed"`
	// State is the commit that holds the agent's conversation, or empty. Its files go below Home.
	State string `json:"state,omitempty"`
	Home  string `json:"home"`
}

// StateRequest asks for the agent's conversation to be saved.
type StateRequest struct {
	Home string `json:"home"`
	// Paths are files and folders, relative to Home.
	Paths []string `json:"paths"`
	// Ref is the new ref to push.
	Ref string `json:"ref"`
}

// CheckpointSubject is the first line of a checkpoint commit, and names the version of its format.
// The first parent is the checkout's HEAD, with loose files committed on top. checkpoint.Parts names the others.
const CheckpointSubject = "forge checkpoint v1"

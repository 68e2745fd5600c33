package api

import (
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
)

// Preview sends Progress, Notice and call-backs, then Started, and then goes on as guestapi.Preview does.
const Preview wire.Op[Request[PreviewRequest], guestapi.Exit] = "preview"

// PreviewRequest names a running session, or else a PR.
type PreviewRequest struct {
	Session string       `json:"session"`
	Pull    *PullPreview `json:"pull,omitempty"`
	// Command is for bash. A session's preview may have none.
	Command string `json:"command"`
	// Plain says that the page will open in the user's own browser, which is a grant.
	Plain bool `json:"plain"`
}

// PullPreview is a PR with the sandbox that it runs in.
type PullPreview struct {
	ID     int64  `json:"id"`
	Launch Launch `json:"launch"`
	Folder string `json:"folder"`
}

package api

import (
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
)

// The calls of `forge cp`, and of a pasted image. Their Data is a stream of package transfer.
const (
	CopyOut wire.Op[Request[CopyOutRequest], wire.None]         = "copy out"
	CopyIn  wire.Op[Request[CopyInRequest], guestapi.CopyReply] = "copy in"
)

// CopyOutRequest names a file or a folder of a running session. A relative Path starts at the checkout, and ~ is the home folder.
type CopyOutRequest struct {
	Session string `json:"session"`
	Path    string `json:"path"`
}

// CopyInRequest has a Path as CopyOutRequest does. The supervisor fills in Dir.
type CopyInRequest struct {
	guestapi.CopyRequest
	Session string `json:"session"`
	// Source describes what is copied, for the audit log.
	Source string `json:"source"`
	// Allowed are the names that --allow-secret has let in.
	Allowed []string `json:"allowed,omitempty"`
}

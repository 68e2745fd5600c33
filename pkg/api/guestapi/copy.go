package guestapi

import "forge/pkg/api/wire"

// The calls of `forge cp`. Their Data is a stream of package transfer.
const (
	// CopyOut sends the file or folder at a path.
	CopyOut wire.Op[string, wire.None] = "copy out"
	// CopyIn receives one.
	CopyIn wire.Op[CopyRequest, CopyReply] = "copy in"
)

// PastedDir holds the images that the user has pasted.
const PastedDir = Home + "/.forge/pasted"

// CopyRequest says where a copy goes: to Path, or into it as Name if it is a folder.
type CopyRequest struct {
	Path    string `json:"path"`
	Name    string `json:"name"`
	Replace bool   `json:"replace"`
	// Secrets are paths within the copy, which git is to ignore. Dir is the checkout.
	Secrets []string `json:"secrets,omitempty"`
	Dir     string   `json:"dir"`
}

// CopyReply says what became of a copy.
type CopyReply struct {
	Target string `json:"target"`
	// InTheWay are the files that only Replace would overwrite. If there are any, nothing was copied.
	InTheWay []string `json:"inTheWay,omitempty"`
	// Left names what was left out, each with the reason.
	Left []string `json:"left,omitempty"`
}

package guestapi

import "forge/pkg/api/wire"

// Preview leads to the sandbox's ports until the caller leaves, or the request's program exits.
//
// The call's Data is a tunnel of its own, so a page takes one stream of the sandbox's tunnel however many connections it makes.
// Each stream of the inner one begins with a port, in two bytes with the high one first. The guest sends the byte Connected,
// and joins the stream to that port, or else closes it. The program's output comes as Stderr.
const Preview wire.Op[PreviewRequest, Exit] = "preview"

const (
	// ListPorts stands in place of a port. The answer is a JSON list of those that the sandbox's programs listen on.
	ListPorts uint16 = 0
	// Connected says that the port has taken the connection.
	Connected byte = 1
)

// PreviewRequest has the program that runs for as long as a preview lasts, if there is one.
type PreviewRequest struct {
	Program *Process `json:"program,omitempty"`
}

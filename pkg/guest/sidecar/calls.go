//go:build linux

// Package sidecar runs services. Serve is the first process of a service's container, and the rest drives it from the sandbox.
// They meet at an abstract socket, which belongs to the network namespace that they share.
package sidecar

import (
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
)

// The sandbox's calls to a service's container.
const (
	// startOp replaces what runs there, with no data and the files that follow as Data. It returns once the service is ready.
	startOp  wire.Op[guestapi.Service, wire.None] = "start"
	stopOp   wire.Op[wire.None, wire.None]        = "stop"
	statusOp wire.Op[wire.None, status]           = "status"
	logsOp   wire.Op[wire.None, []byte]           = "logs"
	// execOp runs a command there, between Data frames, and returns its exit code.
	execOp wire.Op[[]string, int] = "exec"
)

// status is how a service is doing. Text completes a sentence that begins with its name.
type status struct {
	Text string `json:"text"`
	// Down means that it should run, and does not.
	Down bool `json:"down"`
}

func socketOf(name string) string { return "@forge-service-" + name }

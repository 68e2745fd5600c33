package api

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// Protocol rises when a CLI could no longer use an older supervisor, or the reverse.
const Protocol = 1

// The two calls that every version answers alike.
const (
	Hello wire.Op[wire.None, Identity] = "hello"
	// Retire ends the supervisor, and leaves its sessions running for the next.
	Retire wire.Op[wire.None, wire.None] = "retire"
)

// Identity tells one build of forge from another.
type Identity struct {
	Protocol int `json:"protocol"`
	// Format is that of the state. A program that could not open it must leave the supervisor alone.
	Format int `json:"format"`
	// File tells the program's file from any other, and outlasts a chmod or a backup, which move Built.
	File string `json:"file"`
	// Built is when the program's file was put in place. Its modification time would not do: tar and dpkg set that to the release's.
	Built time.Time `json:"built"`
	PID   int       `json:"pid"`
}

// Self returns this process's identity.
func Self() (Identity, error) {
	program, err := os.Executable()
	if err != nil {
		return Identity{}, err
	}
	var file unix.Stat_t
	if err := unix.Stat(program, &file); err != nil {
		return Identity{}, &os.PathError{Op: "stat", Path: program, Err: err}
	}
	return Identity{
		Protocol: Protocol, Format: model.StateFormat, File: fmt.Sprint(file.Dev, file.Ino, file.Mtim.Nano()),
		Built: time.Unix(file.Ctim.Unix()), PID: os.Getpid(),
	}, nil
}

// Replaces reports whether this build is newer than the one that runs.
func (i Identity) Replaces(running Identity) bool {
	return i.File != running.File &&
		cmp.Or(cmp.Compare(i.Protocol, running.Protocol), cmp.Compare(i.Format, running.Format), i.Built.Compare(running.Built)) > 0
}

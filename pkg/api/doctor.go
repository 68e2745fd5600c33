package api

import (
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// The calls on the audit log, and on the install's health.
const (
	// Logs sends each event of a session as a Data frame of JSON.
	Logs   wire.Op[Request[LogsRequest], wire.None]   = "logs"
	Doctor wire.Op[Request[DoctorRequest], []Finding] = "doctor"
)

// LogsRequest names a session's log. With Follow, the call lasts until the session has ended.
type LogsRequest struct {
	Session string `json:"session"`
	Follow  bool   `json:"follow"`
}

// DoctorRequest is the sandbox that the user's settings would start.
type DoctorRequest struct {
	Agent     model.AgentInstall `json:"install"`
	Toolchain model.Toolchain    `json:"toolchain"`
	Limits    model.Limits       `json:"limits"`
}

// The states of a check.
const (
	Pass = "ok"
	Warn = "warning"
	Fail = "failed"
)

// Finding is the result of one check. Its JSON is what `forge doctor --json` prints.
type Finding struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Failed describes a check that met an error.
func Failed(name, state string, err error) Finding {
	failure := problem.From(err)
	return Finding{Name: name, State: state, Detail: failure.Cause, Remedy: failure.Remedy}
}

package api

import (
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// The calls on what a running session may reach.
const (
	Allow wire.Op[Request[AllowRequest], wire.None] = "allow"
	// Watch sends a session's Wants as a Data frame whenever they change, until it ends.
	Watch wire.Op[Request[string], wire.None] = "watch"
	// Held returns the grants that each running session waits for.
	Held wire.Op[Request[wire.None], map[string][]grant.Grant] = "held"
)

// AllowRequest gives a session grants, or with Deny takes them back and refuses them.
type AllowRequest struct {
	Session string           `json:"session"`
	Grants  []grant.Grant    `json:"grants"`
	Deny    bool             `json:"deny"`
	Sources model.Registries `json:"sources"`
}

// Wants are the grants that requests of a session wait for, and those that some were refused for want of.
type Wants struct {
	Held    []grant.Grant `json:"held"`
	Refused []grant.Grant `json:"refused"`
}

package guestapi

import (
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// UpdateRefs brings the user's branches and tags up to date in a checkout that exists.
const UpdateRefs wire.Op[RefsRequest, wire.None] = "update-refs"

// UserRefs are the user's refs, as a sandbox has them.
type UserRefs struct {
	// Branches has the base first. Default names the one that origin/HEAD points at.
	Branches []model.UserBranch `json:"branches,omitempty"`
	Default  string             `json:"default,omitempty"`
	// Tags is nil if they stay as they are.
	Tags *model.Tags `json:"tags,omitempty"`
}

// RefsRequest is for the checkout in Dir.
type RefsRequest struct {
	Dir  string   `json:"dir"`
	Refs UserRefs `json:"refs"`
}

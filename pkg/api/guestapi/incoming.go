package guestapi

import (
	"forge/pkg/api/wire"
	"forge/pkg/model"
)

// Take moves the checkout's branch onto commits that the user has added to it in the forge, as far as that loses nothing.
const Take wire.Op[TakeRequest, TakeReply] = "take"

// TakeRequest names the checkout, and what has come in.
type TakeRequest struct {
	Dir string `json:"dir"`
	model.Incoming
}

// TakeReply has no Command once the branch has the commits. Otherwise that is the git command which is left to the agent.
type TakeReply struct {
	Command string `json:"command"`
}

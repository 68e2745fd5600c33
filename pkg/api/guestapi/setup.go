package guestapi

import "forge/pkg/api/wire"

// The calls that make a set-up's result in one box, and put a copy of it in another. No agent has run in either.
const (
	// Survey hashes the files of a tree that decide what a set-up installs.
	Survey wire.Op[SurveyRequest, Inputs] = "survey"
	// Stage unpacks the result that follows as Data, out of the way. The request is the result's id.
	Stage wire.Op[string, wire.None] = "stage"
	// Place moves what is staged to where the set-up left it. It replaces no file.
	Place wire.Op[PlaceRequest, wire.None] = "place"
	// Mark notes the files that the home folder has now. The request is the checkout's folder.
	Mark wire.Op[string, wire.None] = "mark"
	// Built takes Mark's request. If code has been built in the checkout since, it answers with the patterns of its sources.
	Built wire.Op[string, []string] = "built"
	// Collect sends as Data the files that are new since Mark, whose request it repeats.
	// The answer names a few tracked files that have changed, which no result holds.
	Collect wire.Op[string, []string] = "collect"
)

// VirtualEnv is a link to the Python environment of the set-up, if it made one. Its programs come first in PATH.
const VirtualEnv = Home + "/.forge/venv"

// SurveyRequest names a commit or a tree of the checkout in Dir.
type SurveyRequest struct {
	Dir  string `json:"dir"`
	Tree string `json:"tree"`
	// Patterns are for pattern.PathEnds.
	Patterns []string `json:"patterns"`
	// Paths are further files, from the top of the checkout.
	Paths []string `json:"paths"`
}

// Inputs is the answer to a Survey.
type Inputs struct {
	Digest string `json:"digest"`
	// Staged is the id of the result that waits in the box, if any.
	Staged string `json:"staged"`
}

// PlaceRequest names the checkout's folder.
type PlaceRequest struct {
	Dir string `json:"dir"`
	// Subfolder is where the agent starts, below Dir.
	Subfolder string `json:"subfolder"`
	// Fits is the digest of the inputs that the result was made from, if the checkout has the same.
	Fits string `json:"fits"`
	// Unbuilt leaves out what the set-up has built in the checkout, where code could outlive its source.
	Unbuilt bool `json:"unbuilt"`
}

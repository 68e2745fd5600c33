package model

import "time"

// Usage is what the state holds under one slug. It shows which repository of the user's the slug has stood for.
type Usage struct {
	Slug string `json:"slug"`
	// Starts are the latest, newest first.
	Starts []UsageStart `json:"starts"`
}

// UsageStart is the beginning of a session or a job, or the making of the repository in the forge.
type UsageStart struct {
	At time.Time `json:"at"`
	// Path is the user's folder, and Commit the user's own commit. Either is empty if there was none.
	Path   string `json:"path"`
	Commit string `json:"commit"`
}

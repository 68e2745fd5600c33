package api

import "forge/pkg/model"

// Host holds the settings that the supervisor needs. Every request carries them, so that none goes stale.
type Host struct {
	Engine model.Endpoint     `json:"engine"`
	Images model.ImageOptions `json:"images"`
	Review model.PageAddress  `json:"review"`
	// Forge has the user's token, so a Host is never stored as it is.
	Forge model.ForgeAccess `json:"forge,omitzero"`
	// Cluster is nil when sandboxes run on the engine.
	Cluster *model.Cluster `json:"cluster,omitempty"`
}

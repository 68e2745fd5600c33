package control

import (
	"forge/pkg/gitea"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/image"
	"forge/pkg/sandbox/kube"
	"forge/pkg/supervisor/relay"
)

// Host holds the settings that the supervisor needs. Every request carries them, so that none goes stale.
type Host struct {
	Engine sandbox.Endpoint `json:"engine"`
	Images image.Options    `json:"images"`
	Review relay.Address    `json:"review"`
	// Forge has the user's token, so a Host is never stored as it is.
	Forge gitea.Access `json:"forge,omitzero"`
	// Cluster is nil when sandboxes run on the engine.
	Cluster *kube.Target `json:"cluster,omitempty"`
}

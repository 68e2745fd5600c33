package lfsobjects

import (
	"context"

	"forge/pkg/api"
	"forge/pkg/workstation/control"
)

// At returns one of the forge's repositories.
func At(link control.Link, slug string) Forge {
	return Forge{
		Carriers: func(ctx context.Context) (map[string][]string, error) {
			return control.Call(ctx, link, api.Carriers, slug)
		},
		Pack: link.PackFrom(slug),
	}
}

package gitea

import (
	"context"

	"forge/pkg/git/lfs"
)

// Carriers lists, by OID, the commits that sessions have pushed as git-lfs content. Nothing here has checked them.
func (a Actor) Carriers(ctx context.Context) (map[string][]string, error) {
	offer, err := a.RefsUnder(ctx, "refs/forge/")
	carriers := map[string][]string{}
	for _, ref := range offer.Refs {
		if oid := lfs.CarriedBy(ref.Name); oid != "" {
			carriers[oid] = append(carriers[oid], ref.ID)
		}
	}
	return carriers, err
}

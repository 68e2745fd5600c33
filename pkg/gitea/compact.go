package gitea

import "context"

// Compact gives back the space of what has been deleted from the repository. A forge that the user runs collects its own garbage.
func (r *Repository) Compact(ctx context.Context) error {
	if r.forge.own != nil {
		return nil
	}
	// The container may have died since it was last used.
	if _, err := r.forge.connect(ctx); err != nil {
		return err
	}
	folder := "/var/lib/gitea/git/repositories" + PagePath(r.Slug) + ".git"
	_, err := r.forge.engine.Output(ctx, ContainerName, "/bin/sh", "-c", `cd "$0" && exec /bin/sh /usr/share/forge/compact --now`, folder)
	return err
}

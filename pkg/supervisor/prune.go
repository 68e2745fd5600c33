package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
	"forge/pkg/supervisor/session"
)

func (c command) prune(ctx context.Context, request api.PruneRequest) ([]api.Leftover, error) {
	if request.Apply {
		c.sessions.DropSpare() // It would keep its image in use.
	}
	records, err := c.store.Sessions()
	if err != nil {
		return nil, err
	}
	needed, err := c.images.Current(ctx, c.from.Images, request.Agents)
	if err != nil {
		return nil, err
	}
	var leftovers []api.Leftover
	for _, record := range records {
		// Only a session shows that an image of the user's choice is still wanted.
		if record.Workspace != model.WorkspaceRemoved || record.EndedAt.After(request.Before) {
			needed = append(append(needed, record.Image), record.Layers...)
		}
		if record.State != model.Starting && record.StartedAt.Before(request.Before) && record.EndedAt.Before(request.Before) {
			c.caller.Progress("looking at " + record.Name)
			leftovers = append(leftovers, c.pruneSession(ctx, record, request))
		}
	}
	if request.Apply {
		if err := c.pruneJobs(request.Before); err != nil {
			return nil, err
		}
		c.compact(ctx, records)
	}
	results, err := c.pruneResults(request, records)
	if err != nil {
		return nil, err
	}
	leftovers = append(leftovers, results...)
	images, err := c.engine.BuiltBefore(ctx, request.Before)
	for _, name := range slices.DeleteFunc(images, func(name string) bool { return slices.Contains(needed, name) }) {
		leftover := api.Leftover{Kind: "image", Name: name}
		if request.Apply && c.engine.RemoveImage(ctx, name) != nil {
			leftover.Kept = "it is in use"
		}
		leftovers = append(leftovers, leftover)
	}
	if request.Apply {
		dropBuildCache(ctx, c.caller, c.engine)
	}
	return leftovers, err
}

// dropBuildCache finds something only if the clean-up after a build was cut short, or had to spare the user's own builds.
func dropBuildCache(ctx context.Context, caller session.Caller, engine *docker.Engine) {
	if err := engine.DropBuildCache(ctx); err != nil {
		caller.Notice("cannot remove the engine's build cache of forge's images: " + err.Error() + ". `docker builder prune` removes all build cache")
	}
}

// compact gives back the space of the sessions that were removed, and of the checkpoints that were thinned out.
func (c command) compact(ctx context.Context, records []model.Session) {
	done := map[string]bool{}
	for _, record := range records {
		if done[record.ForgeSlug] || record.RepositoryID == 0 {
			continue
		}
		done[record.ForgeSlug] = true
		c.caller.Progress("packing " + record.Path)
		repo, err := c.forge.Repository(ctx, record.ForgeSlug)
		if err == nil {
			err = repo.Compact(ctx)
		}
		if err != nil && !errors.Is(err, gitea.ErrNoRepository) && !errors.Is(err, gitea.ErrLost) {
			c.caller.Notice("cannot give back the forge's space for " + record.Path + ": " + err.Error())
		}
	}
}

func (c command) pruneSession(ctx context.Context, record model.Session, request api.PruneRequest) api.Leftover {
	leftover := api.Leftover{Kind: "session", Name: record.Name, Repo: record.Path}
	active, err := c.isActive(record.Name)
	active = active || err != nil
	leftover.Work, err = c.unpromoted(ctx, record)
	switch {
	case record.State == model.Running:
		leftover.Kept = "it is running"
	case active:
		leftover.Kept = "its job has not ended"
	case err != nil:
	case len(leftover.Work) > 0 && !request.Unpromoted:
		leftover.Kept = "its work is not promoted"
	case request.Apply:
		err = c.sessions.Remove(ctx, record)
	}
	if err != nil {
		leftover.Kept, leftover.Work = err.Error(), append(leftover.Work, "work that cannot be listed")
	}
	return leftover
}

// unpromoted describes all that a session made and GitHub does not have.
func (c command) unpromoted(ctx context.Context, record model.Session) ([]string, error) {
	var work []string
	switch {
	case record.State == model.Running:
		work = append(work, "whatever is in its running sandbox")
	case record.Workspace == model.WorkspaceUnsaved:
		work = append(work, "a workspace that could not be saved")
	case record.Checkpoint.Unpushed():
		work = append(work, "unpushed work")
	}
	for _, dropped := range record.Dropped {
		work = append(work, "dropped work in checkpoint "+model.CheckpointID(dropped.Commit))
	}
	refs, err := c.sessions.Refs(ctx, record)
	if errors.Is(err, gitea.ErrLost) || c.backup.Waiting(record.ForgeSlug, record.Name) {
		return append(work, "whatever is in its backup, which is not restored"), nil
	}
	if err != nil {
		return work, err
	}
	items, err := c.review.OpenedBy(ctx, record)
	if err != nil {
		return work, err
	}
	accounted := []string{record.Commit}
	for _, item := range items {
		accounted = append(accounted, item.HeadID)
		if promotion := item.Review.Promotion; promotion == nil || !promotion.Published || promotion.Content != item.Content() {
			work = append(work, fmt.Sprintf("#%d %s (%s)", item.ID, item.Title, item.State))
		}
	}
	for _, ref := range refs {
		if branch, isBranch := strings.CutPrefix(ref.Name, gitwire.BranchPrefix); isBranch && !slices.Contains(accounted, ref.ID) {
			work = append(work, "the branch "+branch)
		}
	}
	// The sandbox finds dropped work, and may have failed to. A session that ends with nothing has dropped whatever it had.
	checkpoints, err := c.sessions.Checkpoints(record.Name, refs)
	if len(work) == 0 && !record.HasWork() && len(checkpoints) > 0 {
		work = append(work, "earlier checkpoints")
	}
	return work, err
}

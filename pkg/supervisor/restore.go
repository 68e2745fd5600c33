package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
	"forge/pkg/supervisor/backup"
	"forge/pkg/text/problem"
)

const backupFails = "the newest work is only in the forge's volume, because the backup fails: "

// openBackup returns the backup of the bundled forge on an engine.
func (s *supervisor) openBackup(engine *docker.Engine) *backup.Backup {
	volume := backup.Volume{
		Data: gitea.DataFolder, Repositories: gitea.RepositoryFolder,
		Running: func(ctx context.Context) bool {
			found, err := engine.Inspect(ctx, gitea.ContainerName)
			return err == nil && found.Running
		},
		Pipe: func(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
			return engine.Pipe(ctx, gitea.ContainerName, stdin, stdout, command...)
		},
	}
	return backup.Open(filepath.Join(s.paths.State, backupFolder, "forges"), engine.Endpoint.Host, volume, s.store, s.log)
}

// restore restores the command's repository, if the forge's volume was lost.
// With retry it also tries again for the sessions that could not be restored before.
func (c command) restore(ctx context.Context, retry bool) error {
	if !c.forge.HasBackup() {
		return nil
	}
	if !c.forge.Connected() {
		c.findVolume(ctx)
	}
	if failure := c.backup.Failure(); failure != nil {
		c.caller.Notice(backupFails + failure.Error())
	}
	family, err := c.store.SlugsOf(c.slug)
	if err != nil || c.slug == "" {
		return err
	}
	for _, slug := range family {
		if !c.backup.Lost(slug) && (!retry || !c.backup.HasWaiting(slug)) {
			continue
		}
		if err := c.restoreRepository(ctx, slug); err != nil {
			return problem.Wrap(err, "cannot restore this repository from the backup",
				"The backup is kept. Check that the engine has free disk, then run the command again.")
		}
	}
	return nil
}

// findVolume notices a volume that is gone. What fails here fails again, and is explained, when the forge is used.
func (c command) findVolume(ctx context.Context) {
	if c.backup.Exists() {
		if c.sessions.Planner.PrepareForge(ctx, c.caller, c.from.Images) == nil {
			_ = c.forge.Boot(ctx)
		}
		return
	}
	slugs, _ := c.store.Slugs()
	engines, _ := enginesSetting.Get(c.store)
	if len(slugs) == 0 || c.usedOwnForge() {
		return
	}
	switch kept, err := c.engine.HasVolume(ctx, gitea.ContainerName); {
	case kept || err != nil:
	case len(engines) > 1:
		c.caller.Notice("this engine has no forge yet, so one starts empty. Your earlier work stays with the engine that it was made on")
	default:
		c.caller.Notice("the forge's volume was removed from the engine before forge had a backup of it, so the forge starts empty")
	}
}

func (c command) restoreRepository(ctx context.Context, slug string) error {
	if c.backup.Lost(slug) {
		c.caller.Notice("the forge's volume " + c.engine.FullName(gitea.ContainerName) +
			" was removed from the engine, so this repository is restored from forge's backup")
		c.caller.Progress("restoring")
	}
	repo, err := c.forge.RepositoryToRestore(ctx, slug)
	if errors.Is(err, gitea.ErrNoRepository) {
		folder, err := c.backup.SetAside(slug)
		c.caller.Notice("the backup had not got this repository whole yet, so it starts empty. What it had is kept in " + folder)
		return err
	}
	if err != nil {
		return err
	}
	defer c.index.Doubt(slug)
	var items []model.Item
	var reserved []int64
	report, err := c.backup.Restore(ctx, backup.Restoration{
		Repository: repo.Record, Ask: c.askForCommit, Amend: c.sessions.Amend,
		Finish: func(ctx context.Context) (_ []model.Item, err error) {
			if items, err = repo.AsOwner().Items(ctx); err != nil {
				return nil, err
			}
			reserved, err = repo.ReserveNumbers(ctx, items)
			return items, err
		},
	})
	if err != nil {
		return err
	}
	if report.Whole {
		c.caller.Notice(fmt.Sprintf("restored. PRs and issues: %d. Sessions with work: %d", len(items), len(report.Restored)))
	} else if len(report.Restored) > 0 {
		c.caller.Notice("restored the work of " + strings.Join(report.Restored, ", "))
	}
	for _, number := range reserved {
		c.caller.Notice(fmt.Sprintf("the text of #%d was not in the backup yet, and is lost", number))
	}
	for _, name := range report.Behind {
		c.caller.Notice("the newest work that session " + name + " saved was not in the backup yet, so it is back at an earlier state")
	}
	for _, waiting := range report.Waiting {
		c.caller.Notice(explainWaiting(waiting))
	}
	return nil
}

func (c command) askForCommit(ctx context.Context, lost api.LostCommit) (io.Reader, error) {
	return api.AskCommit.Ask(ctx, c.caller.Conn, lost)
}

func explainWaiting(waiting backup.Waiting) string {
	if waiting.Failure != nil {
		return fmt.Sprintf("the work of session %s is not restored: %v\nIt is kept in %s.", waiting.Session, waiting.Failure, waiting.Folder)
	}
	return fmt.Sprintf("the work of session %s is not restored, because it began from your commit %s, which this repository no longer has with its history\n"+
		"It is kept in %s. Fetch that commit from a remote or another clone, then run `forge list`.", waiting.Session, waiting.Commit, waiting.Folder)
}

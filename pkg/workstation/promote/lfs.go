package promote

import (
	"context"
	"fmt"
	"strings"

	"github.com/docker/go-units"

	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/lfsobjects"
)

// planLFS makes sure that GitHub will have the content of every git-lfs pointer that goes there.
func (r *Run) planLFS(ctx context.Context, p *plan) (err error) {
	if len(p.LFS.Found)+len(p.LFS.Missing) == 0 {
		return nil
	}
	if p.lfs, err = p.remote.LFS(ctx, r.Repo.Git, p.LFS.Store); err != nil {
		return err
	}
	if err := r.checkLFSSettings(ctx, p); err != nil {
		return err
	}
	for _, missing := range p.LFS.Missing {
		// An older version may have come back.
		if err := p.lfs.Download(ctx, missing.Pointer); err != nil {
			return missingContent(p.ID, missing, p.remote, err)
		}
	}
	var size float64
	for _, file := range p.LFS.Found {
		size += float64(file.Size)
	}
	if size > 0 {
		p.notes = append(p.notes, fmt.Sprintf("git-lfs first uploads the content of %s, %s", ui.Count(len(p.LFS.Found), "file"), units.BytesSize(size)))
	}
	return nil
}

func missingContent(id int64, missing lfsobjects.Missing, remote github.Remote, cause error) error {
	remedy := fmt.Sprintf("Have the agent add the file itself, or take it out of every commit. If the content is yours to publish, "+
		"`git lfs push --object-id REMOTE %s` does that.", missing.OID)
	if missing.Users {
		remedy = "That commit is yours. Get its content with `git lfs fetch --all`, or add the file again, then try again."
	}
	return problem.Wrap(cause, fmt.Sprintf("#%d cannot go to GitHub: %s in commit %.10s is a git-lfs pointer whose content %s, and git-lfs cannot get it from %s",
		id, ui.Line(missing.Path), missing.Commit, missing.Why, remote.Repo), remedy)
}

// checkLFSSettings refuses an upload that the user's own git-lfs would have made differently.
func (r *Run) checkLFSSettings(ctx context.Context, p *plan) error {
	for _, file := range p.LFS.Found {
		if p.lfs.HasExtensions && p.isOwn(file.Commit) {
			return problem.New(fmt.Sprintf("#%d cannot go to GitHub: %s has not been through your git-lfs extensions", p.ID, ui.Line(file.Path)),
				fmt.Sprintf("Take the work with `forge checkout %d`, and commit the file with your own git.", p.ID))
		}
	}
	named, _ := r.scratch.Git.Output(ctx, "config", "--no-includes", "--blob="+p.commit+":.lfsconfig", "--get-regexp", `^(lfs\.|remote\..+\.lfs)(push)?url$`)
	if named == "" || p.lfs.HasURL {
		return nil
	}
	first, _, _ := strings.Cut(named, "\n")
	return problem.New(fmt.Sprintf("#%d cannot go to GitHub: its .lfsconfig has %.200q, and no file of the repository chooses where forge uploads", p.ID, first),
		"If that is your project's LFS server, name it with `git config lfs.url URL`. If not, have the agent take it out.")
}

// uploadLFS comes before the push, so that GitHub never has a pointer without its content.
func (r *Run) uploadLFS(ctx context.Context, p *plan) error {
	if len(p.LFS.Found) == 0 {
		return nil
	}
	r.Console.Progress("uploading git-lfs content")
	return p.lfs.Upload(ctx, p.LFS.Found)
}

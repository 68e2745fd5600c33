package feedback

import (
	"context"

	"forge/pkg/git/inspect"
	"forge/pkg/text/checklog"
)

// begin prepares the first job on a PR that forge did not make. Its head becomes a base in the forge.
func (r *reading) begin(ctx context.Context) error {
	if err := r.readPull(ctx); err != nil {
		return err
	}
	if err := r.fetch(ctx, r.pull.HeadCommit); err != nil {
		return err
	}
	if err := r.findConflict(ctx, r.pull.HeadCommit, r.NoHistory); err != nil {
		return err
	}
	if err := r.readNotes(ctx, nil, false); err != nil {
		return err
	}
	title, inTitle := inspect.MaskOutside(r.pull.Title)
	description, inDescription := inspect.MaskOutside(r.pull.Body)
	NoticeMasked(r.Console, r.pull.String(), inTitle+inDescription)
	r.result.Title, r.result.Description = title, checklog.Shorten(description, maxNote)
	if err := r.noticeClosedFork(ctx); err != nil {
		return err
	}
	head, err := r.scratch.Snapshot(ctx, r.pull.HeadCommit, r.NoHistory)
	if err != nil {
		return err
	}
	from, err := r.importCommit(ctx, head, r.result.BaseName(), r.NoHistory)
	if err != nil {
		return err
	}
	r.result.From, r.result.Head, r.result.Shared = &from, from.Commit, true
	return r.importConflict(ctx)
}

// noticeClosedFork warns before the work is done that it may have nowhere to go.
func (r *reading) noticeClosedFork(ctx context.Context) error {
	client, err := r.Client(ctx, r.remote.Host)
	if err == nil && !r.pull.HeadRepo.Is(r.pull.Repo) && !r.pull.MaintainersMayPush && r.pull.Author != client.Login() {
		r.Console.Notice(r.pull.String() + ": its author does not allow edits by maintainers, which `forge promote` needs")
	}
	return err
}

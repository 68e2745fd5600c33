package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/docker/go-units"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/workspace"
)

// readRefs reads the user's refs in the background, once, so that a start does not wait for them.
func (e *env) readRefs(ctx context.Context) {
	if e.refs == nil {
		e.refs = sync.OnceValues(func() (*workspace.Refs, error) { return e.repo.ReadRefs(ctx) })
		go func() { _, _ = e.refs() }()
	}
}

// offerRefs lets the supervisor have the user's branches and tags, and the tips that this or an earlier call names.
func (e *env) offerRefs(fetched ...workspace.Fetched) {
	e.fetched = append(e.fetched, fetched...)
	api.AskRefs.Answer(e.link.Answers, func(ctx context.Context, branch string, w io.Writer) error {
		e.readRefs(ctx)
		refs, err := e.refs()
		if err != nil {
			return problem.Wrap(err, "cannot read your branches and tags", "Check that `git fsck` works here.")
		}
		if refs.Has(branch) && !e.maySend(refs, branch) {
			e.console.Notice("with a server, your branch " + branch + " is sent only while it is checked out")
			branch = ""
		}
		return json.NewEncoder(w).Encode(refs.Describe(ctx, branch, e.fetched))
	})
	api.AskTags.Answer(e.link.Answers, e.writeTags)
	api.AskDescends.Answer(e.link.Answers, func(ctx context.Context, ask api.Ancestry) (bool, error) {
		return e.repo.Contains(ctx, ask, e.fetched), nil
	})
	api.AskCommit.Answer(e.link.Answers, func(ctx context.Context, wanted api.LostCommit, w io.Writer) error {
		for _, tip := range e.fetched {
			if tip.Commit == wanted.ID {
				return tip.WritePack(ctx, wanted.Haves, w)
			}
		}
		return e.repo.WriteCommit(ctx, wanted, w)
	})
}

// maySend keeps a server's record from choosing which of the user's branches is sent there.
func (e *env) maySend(refs *workspace.Refs, branch string) bool {
	for _, tip := range e.fetched {
		if tip.Branch == branch {
			return true
		}
	}
	return e.link.Server == nil || branch == refs.Current || branch == refs.Default
}

// writeTags answers api.AskTags. A damaged tag must not keep a session from starting.
func (e *env) writeTags(ctx context.Context, request api.TagsRequest, w io.Writer) error {
	tags, left, err := e.repo.Tags(ctx, request)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		e.console.Notice("your tags stay behind, because git cannot read them all. `git fsck` says more: " + err.Error())
		tags = &model.Tags{}
	case tags == nil:
		return nil
	case left > 0:
		e.console.Notice(fmt.Sprintf("%d of your tags stay behind: the newest go in, up to %s in all",
			left, units.BytesSize(workspace.MaxTagBytes)))
	}
	return json.NewEncoder(w).Encode(tags)
}

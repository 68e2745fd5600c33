package cli

import (
	"context"
	"io"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/workstation/workspace"
)

// noRepository answers the call-backs as a command outside any repository does.
func noRepository() wire.Answers {
	answers := wire.Answers{}
	api.AskCommit.Answer(answers, func(context.Context, api.LostCommit, io.Writer) error { return nil })
	return answers
}

// answers are those that every command gives.
func (a *app) answers() wire.Answers {
	answers := noRepository()
	api.AskUser.Answer(answers, func(ctx context.Context, question string) (bool, error) {
		return a.console.Confirm(ctx, "forge: "+question)
	})
	return answers
}

// offerExtras lets the supervisor have the submodules and the uncommitted work of a snapshot.
func (s *env) offerExtras(snapshot *workspace.Snapshot) {
	api.AskExtras.Answer(s.link.Answers, func(ctx context.Context, _ wire.None, w io.Writer) error {
		return snapshot.WriteExtras(ctx, w)
	})
}

// offer lets the supervisor have all of a snapshot.
func (s *env) offer(snapshot *workspace.Snapshot) {
	s.offerExtras(snapshot)
	api.AskPack.Answer(s.link.Answers, snapshot.WritePack)
	api.AskDescends.Answer(s.link.Answers, func(ctx context.Context, ancestor string) (bool, error) {
		return snapshot.Commit == snapshot.Head && s.repo.Descends(ctx, snapshot.Head, ancestor), nil
	})
}

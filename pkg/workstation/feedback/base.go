package feedback

import (
	"context"
	"fmt"
	"maps"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

// baseTip fetches the PR's base as GitHub has it now. The commit that the PR itself names lags.
func (r *reading) baseTip(ctx context.Context) (string, error) {
	heads, err := r.remote.Heads(ctx, r.scratch.Transport)
	if err != nil {
		return "", err
	}
	tip := heads[r.pull.BaseBranch]
	if tip == "" {
		return "", problem.New(fmt.Sprintf("%s has no branch %s, which is the base of %s", r.remote, ui.Line(r.pull.BaseBranch), r.pull),
			"Choose another base on GitHub, and run this again.")
	}
	return tip, r.fetch(ctx, tip)
}

// findConflict sets conflict if the PR conflicts on GitHub, and would still with the forge's head.
// It sets stuck in place of that if a sandbox cannot have the history that a merge needs.
func (r *reading) findConflict(ctx context.Context, head string, noHistory bool) error {
	if !r.pull.Conflicts() {
		return nil
	}
	tip, err := r.baseTip(ctx)
	if err != nil {
		return err
	}
	base, err := r.scratch.Snapshot(ctx, tip, noHistory)
	if err != nil {
		return err
	}
	fork, err := r.scratch.MergeBase(ctx, head, tip)
	if err != nil {
		return err
	}
	if fork == "" || base.Commit != tip {
		r.stuck = problem.New(r.result.URL()+" conflicts with its base, which an agent without the history cannot merge",
			"Merge it yourself, or in a whole clone run `forge auto "+r.result.URL()+" --name NAME`.")
		return nil
	}
	_, paths, err := r.scratch.MergeTrees(ctx, fork, head, tip)
	// GitHub's word counts for the commit that it has. An earlier round may have resolved the conflict in a later one.
	if len(paths) > 0 || head == r.pull.HeadCommit {
		r.conflict = base
	}
	return err
}

// importConflict gives the base that the PR conflicts with a branch of its own. The user's may have diverged from it.
func (r *reading) importConflict(ctx context.Context) error {
	if r.conflict == nil {
		return nil
	}
	base, err := r.importCommit(ctx, r.conflict, r.result.BaseName()+"-base", false)
	r.result.Conflict = &api.Branch{Name: base.Base, ID: base.Commit}
	// The PR's own base follows if it can, so that the review does not show what the agent has merged.
	r.Fetched = append(r.Fetched, workspace.Fetched{Branch: r.pull.BaseBranch, Commit: r.conflict.Commit, Scratch: r.scratch})
	return err
}

// importCommit puts a commit of GitHub's on a branch of the forge that no agent can change.
func (r *reading) importCommit(ctx context.Context, snapshot *workspace.Snapshot, branch string, noHistory bool) (model.BaseCommit, error) {
	link := r.Link
	link.Answers = maps.Clone(link.Answers)
	api.AskPack.Answer(link.Answers, snapshot.WritePack)
	api.AskDescends.Answer(link.Answers, func(ctx context.Context, ask api.Ancestry) (bool, error) {
		return r.scratch.Descends(ctx, ask.Commit, ask.Ancestor), nil
	})
	start := api.StartRequest{Branch: branch, Head: snapshot.Head, Commit: snapshot.Commit, NoHistory: noHistory}
	return control.Call(ctx, link, api.ImportBase, start)
}

package session

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/git/mixture"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/supervisor/proof"
	"forge/pkg/text/ui"
)

// proving is the runs of one check: on a commit, and on its mixtures with another.
type proving struct {
	*Checker
	caller  Caller
	command api.CheckCommand
	// on has the commit whose code is judged.
	on trial
	// testsIn is the forge's repository that has the other commit.
	testsIn string
	// changes is what the commit does to the one that it began from. The first run finds that out, or why it cannot be told.
	changes    *mixture.Changes
	compareErr error
}

func (c *Checker) proving(caller Caller, images model.ImageOptions, check api.CheckSpec, from model.BaseCommit, author string) *proving {
	on := trial{purpose: "check", images: images, launch: check.Launch, folder: check.Folder, from: from, author: author}
	return &proving{Checker: c, caller: caller, command: check.CheckCommand, on: on, testsIn: from.ForgeSlug}
}

// Check runs the user's check on a PR's commit, in a box that reaches neither a model nor the forge, and then seeks a proof.
// What it asks of the internet goes in the audit log of the session called author. The check's result stands whatever becomes of the proof.
func (c *Checker) Check(
	ctx context.Context, caller Caller, images model.ImageOptions, check api.CheckSpec, from model.BaseCommit, author string,
) (model.Check, error) {
	defer c.bases.Pin(from)()
	p := c.proving(caller, images, check, from, author)
	result, err := p.run(ctx, proof.Whole(from.Commit), "running the check")
	if p.changes != nil {
		result.Lines = p.changes.Lines
	}
	if err != nil || check.NoProof || p.changes == nil {
		return result, err
	}
	if err = p.compareErr; err == nil {
		result.Evidence, err = p.prover(ctx).Prove(result, from.Fork, *p.changes)
	}
	if err != nil && ctx.Err() == nil && result.State == model.CheckPassed {
		result.Evidence = model.Evidence{ProofDetail: proof.Unfinished, ProofLog: ui.Text(bounded(err))}
	}
	return result, nil
}

// Grade runs the tests of a task's commit on an agent's work. They go straight to the box, and never into the agent's repository.
func (c *Checker) Grade(
	ctx context.Context, caller Caller, images model.ImageOptions, check api.CheckSpec, work model.BaseCommit, author string, task model.Task,
) (solved bool, detail string, err error) {
	p := c.proving(caller, images, check, work, author)
	p.testsIn, p.on.grades = task.ForgeSlug, true
	solved, detail, err = p.prover(ctx).Grade(work, task, func() mixture.Changes { return *p.changes })
	if err == nil && p.compareErr != nil {
		return false, "", p.compareErr
	}
	return solved, detail, err
}

func (p *proving) prover(ctx context.Context) proof.Prover {
	launch := p.on.launch
	described, _ := json.Marshal(struct {
		Repository  int64
		Command     api.CheckCommand
		Environment model.Environment
		Limits      model.Limits
		Grants      string
		Given       []string
	}{
		p.on.from.RepositoryID, p.command, launch.Environment, launch.Limits,
		fmt.Sprint(launch.Egress), append(launch.Given.SecretNames(), launch.Given.Files...),
	})
	return proof.Prover{
		Answers: proof.Answers{Store: p.scratch.services.Store, Lock: &p.answering, Check: string(described)},
		Run:     func(files proof.Files, step string) (model.Check, error) { return p.run(ctx, files, step) },
	}
}

func (p *proving) run(ctx context.Context, files proof.Files, step string) (model.Check, error) {
	t := p.on
	t.from.Commit, t.refreshed = files.Code, p.changes != nil
	t.prepare = func(ctx context.Context, e errand) error {
		rules := mixture.Rules{Tests: p.command.Tests, Named: pathsIn(p.command.Command)}
		if p.changes == nil {
			p.compare(ctx, e, rules)
		}
		if files == proof.Whole(files.Code) {
			return nil
		}
		return p.mix(ctx, e, guestapi.MixRequest{Dir: e.at.dir, Recipe: files.Recipe, Rules: rules})
	}
	return p.runCheck(ctx, p.caller, t, p.command, step)
}

func (p *proving) compare(ctx context.Context, e errand, rules mixture.Rules) {
	p.changes = &mixture.Changes{}
	if base := p.on.from.Fork; base != "" {
		request := guestapi.CompareRequest{Dir: e.at.dir, Base: base, Rules: rules}
		*p.changes, p.compareErr = sandbox.Call(ctx, e.box, guestapi.Compare, request, wire.Exchange{})
	}
}

func (p *proving) mix(ctx context.Context, e errand, request guestapi.MixRequest) error {
	pack, err := p.packOfTests(ctx, e.at.from, request.Recipe.Tests)
	if err != nil {
		return err
	}
	defer func() { _ = pack.Close() }()
	feed := func(_ context.Context, guest *wire.Conn) error { return guest.SendStream(pack) }
	_, err = sandbox.Call(ctx, e.box, guestapi.Mix, request, wire.Exchange{Feed: feed})
	return err
}

// packOfTests returns what a checkout lacks of the commit that has the tests.
func (p *proving) packOfTests(ctx context.Context, has model.BaseCommit, tests string) (io.ReadCloser, error) {
	var haves []string
	if p.testsIn == has.ForgeSlug {
		if tests == has.Commit || tests == has.Fork {
			return io.NopCloser(strings.NewReader("")), nil
		}
		haves = []string{has.Commit}
	}
	repo, err := p.scratch.services.Forge.Repository(ctx, p.testsIn)
	if err != nil {
		return nil, err
	}
	return repo.AsOwner().Pack(ctx, tests, haves)
}

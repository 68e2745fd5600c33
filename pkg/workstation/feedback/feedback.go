// Package feedback turns what has happened to a PR on GitHub into the target of a job.
// It runs in the user's command, so their GitHub login never reaches the supervisor.
package feedback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/github"
	"forge/pkg/workstation/workspace"
)

// ErrNothing is the outcome for a PR that asks nothing new of an agent.
var ErrNothing = errors.New("nothing to do")

// Reader reads the PRs of one command.
type Reader struct {
	Console  *ui.Console
	Link     control.Link
	Repo     *workspace.Repository
	Settings github.Settings
	// Instructed says that the user has given the agent a message, which is work enough.
	Instructed bool
	NoHistory  bool
	// Fetched gains each base that a PR conflicts with. Its commits last until Close.
	Fetched []workspace.Fetched

	clients map[string]*github.Client
	scratch *workspace.Scratch
}

// Close removes what has been fetched.
func (r *Reader) Close() error {
	if r.scratch == nil {
		return nil
	}
	return r.scratch.Close()
}

// reading is the work on one PR.
type reading struct {
	*Reader
	linked api.LinkedPull
	remote github.Remote
	pull   github.Pull
	result api.Feedback
	// conflict is the base that the agent must merge. stuck says why there is one that it cannot.
	conflict *workspace.Snapshot
	stuck    error
}

// Client returns the client for a host, with the user's login.
func (r *Reader) Client(ctx context.Context, host string) (*github.Client, error) {
	if client := r.clients[host]; client != nil {
		return client, nil
	}
	client, err := github.Connect(ctx, host, github.Options{})
	if err != nil {
		return nil, err
	}
	if r.clients == nil {
		r.clients = map[string]*github.Client{}
	}
	r.clients[host] = client
	return client, nil
}

// Read returns the feedback on a PR, and puts the commits that its job needs in the forge.
// linked is its counterpart in the forge, if any. named says that the user has given its URL.
// Nothing is changed unless the PR is fit for a job, and has work for one.
func (r *Reader) Read(ctx context.Context, origin model.Origin, linked api.LinkedPull, named bool) (_ *api.Feedback, err error) {
	one := reading{Reader: r, linked: linked}
	one.result.Origin = origin
	if r.scratch == nil {
		if r.scratch, err = r.Repo.Scratch(ctx); err != nil {
			return nil, err
		}
	}
	r.Console.Progress("reading " + ui.Line(one.result.URL()))
	if linked.ID == 0 {
		err = one.begin(ctx)
	} else {
		err = one.goOn(ctx, named)
	}
	if err != nil {
		// A server learns nothing of a PR that was refused.
		return &api.Feedback{OutsidePull: model.OutsidePull{Origin: origin}}, err
	}
	return &one.result, nil
}

// readPull reads only a PR of this repository, whatever a server names.
func (r *reading) readPull(ctx context.Context) (err error) {
	if r.remote, err = r.findRemote(ctx); err != nil {
		return err
	}
	client, err := r.Client(ctx, r.remote.Host)
	if err != nil {
		return err
	}
	if r.pull, err = client.ReadPull(ctx, r.remote.Repo, r.result.Number); err != nil {
		return err
	}
	r.result.HeadRepo, r.result.Branch = r.pull.HeadRepo.FullName(), r.pull.HeadBranch
	switch url := r.result.URL(); {
	case r.pull.State == github.PullMerged:
		return problem.New(url+" has been merged", "Pull its base, and describe further work as a task, with -p.")
	case r.pull.State != github.PullOpen:
		return problem.New(url+" is closed", "Reopen it on GitHub, and run this again.")
	case r.pull.HeadRepo == github.Repo{}:
		return problem.New("the fork that "+url+" came from has been deleted", "Check its commits out, and describe the work as a task, with -p.")
	}
	return nil
}

// findRemote returns the PR's repository, if that is where promotions go, or any remote.
func (r *reading) findRemote(ctx context.Context) (github.Remote, error) {
	isIt := func(remote github.Remote) bool {
		return remote.Host == r.result.Host && strings.EqualFold(remote.FullName(), r.result.Repo)
	}
	usual, unresolved := github.Resolve(ctx, r.Repo.Git, r.Settings)
	if unresolved == nil && isIt(usual.Base) {
		return usual.Base, nil
	}
	names, err := r.Repo.Git.Output(ctx, "remote")
	if err != nil {
		return github.Remote{}, err
	}
	for name := range strings.FieldsSeq(names) {
		if other, err := github.Resolve(ctx, r.Repo.Git, github.Settings{Remote: name}); err == nil && isIt(other.Base) {
			return other.Base, nil
		}
	}
	if unresolved != nil {
		return github.Remote{}, unresolved
	}
	return github.Remote{}, problem.New(fmt.Sprintf("%s is a PR of another repository than this one, which is %s", ui.Line(r.result.URL()), usual.Base),
		"Run this in a clone of that repository, or add it here with `git remote add`.")
}

// fetch brings a commit of GitHub's into the scratch repository. A PR's head is in its base's repository, even from a fork.
func (r *reading) fetch(ctx context.Context, commit string) error {
	if r.scratch.Has(ctx, commit) {
		return nil
	}
	return r.remote.Fetch(ctx, r.scratch.Transport, commit)
}

// readNotes returns ErrNothing if there is no work for an agent. pending is work that is not on GitHub.
func (r *reading) readNotes(ctx context.Context, answered []string, pending bool) error {
	client, err := r.Client(ctx, r.remote.Host)
	if err != nil {
		return err
	}
	found, err := client.ReadFeedback(ctx, r.pull)
	if err != nil {
		return err
	}
	notes := newNotes(found, r.pull.HeadCommit, answered)
	var masked int
	r.result.Notes, masked = fit(notes)
	r.tell(found, len(notes)-len(r.result.Notes), masked)
	if len(notes) == 0 && r.conflict == nil && !pending && !r.Instructed {
		return cmp.Or(r.stuck, ErrNothing)
	}
	if r.stuck != nil {
		r.noticeProblem(r.stuck)
	}
	return nil
}

func (r *reading) noticeProblem(err error) {
	failure := problem.From(err)
	r.Console.Notice(strings.TrimSpace(ui.Line(failure.Cause) + "\n" + failure.Remedy))
}

// tell names what the agent does not get.
func (r *reading) tell(found github.Feedback, waiting, masked int) {
	say := func(text string) { r.Console.Notice(r.pull.String() + ": " + text) }
	for _, note := range found.Notes {
		say(note)
	}
	if found.LeftOut > 0 {
		say("left out " + ui.Count(found.LeftOut, "comment") + " by people without write access")
	}
	if found.Running > 0 {
		say(ui.Count(found.Running, "check") + " still running")
	}
	if r.pull.Mergeable == nil {
		say("GitHub has not yet worked out whether it conflicts")
	}
	if waiting > 0 {
		say(fmt.Sprintf("there is too much for one round, so %d of its comments and checks wait for the next", waiting))
	}
	NoticeMasked(r.Console, r.pull.String(), masked)
}

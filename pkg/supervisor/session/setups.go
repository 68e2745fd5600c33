package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/toolchain"
	"forge/pkg/supervisor/setupcache"
	"forge/pkg/text/problem"
)

// uncommitted is the source of a result that was made with the user's uncommitted work, because that changes a manifest.
const uncommitted = "uncommitted work"

// Setups gives boxes their dependencies, from a result that is made once for each set of manifests.
//
// Only a box in which no agent has run makes a result. One that ran on an agent's commit serves that session alone,
// is never the start of another, and gets no door that the user has not opened for it.
type Setups struct {
	services *Services
	scratch  *scratch
	planner  *Planner
}

// origin says whose commits a checkout has. users is empty if that is not known, and agents if no agent has changed it.
type origin struct{ users, agents string }

// need is one checkout's search for its result.
type need struct {
	*Setups
	errand
	origin
	// key has no inputs and no source.
	key setupcache.Key
	// newer is the tip of a base that has moved since the session began, and whose manifests a rebase may have brought.
	newer string
	// staged is the id of the result that the box has already.
	staged string
	// rebuild makes the result anew, from nothing.
	rebuild bool
	// sources are the patterns of further inputs, and unbuilt is for guestapi.PlaceRequest.
	sources []string
	unbuilt bool
}

func (s *Setups) needOf(ctx context.Context, e errand, from origin) (*need, error) {
	tools, err := s.services.Images.ToolsID(ctx, e.plan.images, e.plan.Toolchain)
	// Installed programs name the checkout's folder.
	recipe := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", tools, e.at.dir, e.plan.Variables))
	key := setupcache.Key{Slug: e.at.from.ForgeSlug, Recipe: fmt.Sprintf("%x", recipe), Command: e.plan.Setup.Command}
	e.caller.canAsk = e.plan.CanAsk && e.caller.Conn != nil
	if err == nil && e.plan.AgentsBranch == "" {
		e.plan.AgentsBranch, err = s.outsideBase(e.at.from, from.users)
	}
	return &need{Setups: s, errand: e, origin: from, key: key}, err
}

// outsideBase returns the name of a base if forge, and not the user, has fetched its commit from GitHub. That counts as an agent's.
func (s *Setups) outsideBase(from model.BaseCommit, commit string) (string, error) {
	record, err := s.services.Store.RepositoryByID(from.RepositoryID)
	if err != nil {
		return "", err
	}
	base, err := record.Branch(from.Base)
	if err != nil || base.IsOutside() {
		return from.Base, err
	}
	state, err := stateOf(&gitea.Repository{Record: record}).Get(s.services.Store)
	if commit == "" || commit != state.Fetched[from.Base] {
		return "", err
	}
	return from.Base, nil
}

// install puts a copy of the right result in a check's box, if it has a set-up, and returns its key. It makes the result if there is none.
func (s *Setups) install(ctx context.Context, e errand, from origin) (key setupcache.Key, err error) {
	if e.plan.Setup.Command == "" {
		return key, nil
	}
	n, err := s.needOf(ctx, e, from)
	if err == nil {
		key, err = n.find(ctx)
	}
	if err == nil {
		key, err = n.findBuild(ctx, key)
	}
	if err != nil {
		return setupcache.Key{}, err
	}
	return key, n.place(ctx, key, key.Inputs)
}

// findBuild returns key, unless that result has code which was built from other source than the agent's.
// Then the source counts among the inputs, so that no check tests old code.
func (n *need) findBuild(ctx context.Context, key setupcache.Key) (setupcache.Key, error) {
	build, err := n.services.Results.Build(key)
	if err != nil || len(build.Sources) == 0 {
		return key, err
	}
	n.sources = build.Sources
	agents, err := n.survey(ctx, n.agents)
	if err != nil || agents.Inputs == build.Inputs {
		return key, err
	}
	// A result for the user's commit is worth making only if it will do.
	if n.users != "" {
		if users, err := n.survey(ctx, n.users); err != nil || users.Inputs != agents.Inputs {
			n.users = ""
		}
	}
	return n.find(ctx)
}

// find returns the key of the result that fits the checkout. If only the agent's set-up fails, it returns the user's too.
func (n *need) find(ctx context.Context) (users setupcache.Key, err error) {
	if n.agents == "" {
		return n.findUsers(ctx)
	}
	agents, err := n.survey(ctx, n.agents)
	if err != nil {
		return users, err
	}
	own, err := n.agentsSource()
	if err != nil {
		return users, err
	}
	for _, agents.Source = range []string{"", uncommitted, own} {
		if n.services.Results.Use(agents) {
			return agents, nil
		}
	}
	if n.newer != "" {
		if newer, err := n.survey(ctx, n.newer); err == nil && newer.Inputs == agents.Inputs {
			n.users = n.newer
		}
	}
	if n.users != "" {
		users, err = n.findUsers(ctx)
		_, hasFailed := errors.AsType[*setupFailure](err)
		if users.Inputs == agents.Inputs || (err != nil && !hasFailed) {
			return users, err
		}
		if hasFailed {
			users = setupcache.Key{} // The agent may have mended what fails.
		}
	}
	if err := n.makeAgents(ctx, agents, n.agents); err != nil {
		return users, err
	}
	return agents, nil
}

func (n *need) findUsers(ctx context.Context) (setupcache.Key, error) {
	key, err := n.survey(ctx, n.users)
	if extras := n.plan.Extras; err == nil && extras != nil && extras.Loose != "" {
		committed := key.Inputs
		key, err = n.survey(ctx, extras.Loose)
		if key.Inputs != committed && (n.rebuild || !n.services.Results.Use(key)) {
			key.Source = uncommitted
		}
	}
	if err != nil || (!n.rebuild && n.services.Results.Use(key)) {
		return key, err
	}
	if n.plan.AgentsBranch != "" {
		key.Source += " branch " + n.plan.AgentsBranch
		return key, n.makeAgents(ctx, key, n.users)
	}
	return key, n.make(ctx, key, n.users, withDoors)
}

// agentsSource tells a session from an earlier one of the same name.
func (n *need) agentsSource() (string, error) {
	record, err := n.services.Store.Session(n.author)
	if record.Name == "" {
		return "commit " + n.agents, err
	}
	return fmt.Sprintf("session %s, %d", record.Name, record.StartedAt.UnixMilli()), err
}

// makeAgents tries with the grants alone, which is enough for a change that needs no new package.
func (n *need) makeAgents(ctx context.Context, key setupcache.Key, commit string) error {
	err := n.make(ctx, key, commit, withGrants)
	failed, hasFailed := errors.AsType[*setupFailure](err)
	if !hasFailed || len(failed.wanted) == 0 {
		return err
	}
	yes, _, askErr := n.caller.Confirm(ctx, "The set-up must run on the agent's code, and download. Open the package doors for it?")
	if !yes {
		return cmp.Or(askErr, err)
	}
	if n.author != "" {
		n.services.Audit.Add(model.Event{
			Session: n.author, Actor: model.ByUser, Kind: model.EventGrant, Verdict: model.Allow, Target: "packages",
			Reason: fmt.Sprintf("for the set-up of %.10s", commit),
		})
	}
	return n.make(ctx, key, commit, withDoors)
}

// survey returns the key for a commit or a tree of the checkout.
func (n *need) survey(ctx context.Context, tree string) (setupcache.Key, error) {
	patterns := append(toolchain.Inputs(), n.sources...)
	request := guestapi.SurveyRequest{Dir: n.at.dir, Tree: tree, Patterns: patterns, Paths: pathsIn(n.key.Command)}
	inputs, err := sandbox.Call(ctx, n.box, guestapi.Survey, request, wire.Exchange{})
	if err != nil {
		return setupcache.Key{}, fmt.Errorf("cannot list the manifests: %w", err)
	}
	key := n.key
	key.Inputs, n.staged = fmt.Sprintf("%.64s", inputs.Digest), inputs.Staged
	return key, nil
}

// pathsIn returns the files that a command may name, such as its script.
func pathsIn(command string) (paths []string) {
	for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>='\"", r) }) {
		if word == "make" {
			paths = append(paths, "Makefile")
		}
		paths = append(paths, path.Clean(word))
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// place copies a result into the box. fits is its digest, or empty if the checkout's manifests differ.
func (n *need) place(ctx context.Context, key setupcache.Key, fits string) (err error) {
	if n.staged != key.ID() {
		err = n.stage(ctx, n.box, n.caller, key)
	}
	if err == nil {
		request := guestapi.PlaceRequest{Dir: n.at.dir, Subfolder: n.plan.Subfolder, Fits: fits, Unbuilt: n.unbuilt}
		_, err = sandbox.Call(ctx, n.box, guestapi.Place, request, wire.Exchange{})
	}
	if err != nil {
		return problem.Wrap(err, "cannot copy the dependencies into the sandbox",
			"Check the engine's free disk. `forge setup --rebuild` installs them anew.")
	}
	return nil
}

// stage sends a result to a box, which keeps it out of the way until it is placed.
func (s *Setups) stage(ctx context.Context, box *sandbox.Box, caller Caller, key setupcache.Key) error {
	const step = "copying the dependencies"
	caller.Progress(step)
	return s.services.Results.Read(key, func(result io.Reader) error {
		feed := func(_ context.Context, guest *wire.Conn) error {
			return guest.SendStream(caller.counting(step, box.Feeding(result)))
		}
		_, err := sandbox.Call(ctx, box, guestapi.Stage, key.ID(), wire.Exchange{Feed: feed})
		return err
	})
}

// installDependencies is install for a session, which may go on without.
func (o *owner) installDependencies(ctx context.Context) error {
	run, record := o.start, o.record()
	if run.plan.Setup.Command == "" {
		return nil
	}
	e := errand{box: o.box, caller: run.caller, plan: run.plan, at: workplaceOf(record), author: o.name}
	n, err := o.setups.needOf(ctx, e, originOf(record, run.plan.Turn))
	if err != nil {
		return err
	}
	if tip := record.UserTips[record.Base]; !record.OnPull && tip != record.Commit {
		if outside, err := o.setups.outsideBase(e.at.from, tip); err == nil && outside == "" {
			n.newer = tip
		}
	}
	key, err := n.find(ctx)
	failed, hasFailed := errors.AsType[*setupFailure](err)
	switch {
	case err == nil:
		run.result = key
		return n.place(ctx, key, key.Inputs)
	case !hasFailed:
		return err
	case failed.ofAgent:
		// The agent must get in, to mend what it has broken.
		o.note(model.ByForge, model.EventFailure, model.Allow, "set-up", failed.summary())
		n.caller.Notice(failed.Error())
		if o.setups.services.Results.Use(key) {
			n.caller.Notice("the sandbox gets the dependencies of your own commit")
			return n.place(ctx, key, "")
		}
	default:
		if err := n.goOnWithout(ctx, failed); err != nil {
			return err
		}
	}
	run.plan.Setup = model.Setup{}
	_, files, err := o.filling(nil).home(e.at)
	if err == nil {
		_, err = sandbox.Call(ctx, o.box, guestapi.WriteFiles, files, wire.Exchange{})
	}
	return err
}

func originOf(record model.Session, turn api.Turn) origin {
	// A checkpoint's tree is that of the agent's files, committed or not.
	agents := cmp.Or(record.Checkpoint.Commit, record.Checkpoint.Head, record.Commit)
	switch {
	case record.OnPull:
		return origin{users: turn.Fork, agents: agents}
	case agents == record.Commit:
		return origin{users: record.Commit}
	}
	return origin{users: record.Commit, agents: agents}
}

// goOnWithout returns nil if the user wants to after a set-up has failed, or if that ran on an agent's work.
func (n *need) goOnWithout(ctx context.Context, failed *setupFailure) error {
	if failed.ofAgent {
		n.caller.Notice(failed.Error())
		return nil
	}
	if !n.caller.canAsk {
		return failed
	}
	n.caller.Notice(failed.Error())
	if yes, _, err := n.caller.Confirm(ctx, "Go on without the dependencies?"); yes || err != nil {
		return err
	}
	return problem.New("the set-up has failed", problem.From(failed).Remedy)
}

// Provide makes sure of the result for the user's commit while they are there to see it, and returns the set-up that holds.
// That is none if it has failed and the user goes on without. The caller has pinned from.
func (s *Setups) Provide(ctx context.Context, caller Caller, images model.ImageOptions, request api.SetupRequest, from model.BaseCommit) (model.Setup, error) {
	setup := request.Setup
	err := s.scratch.inBox(ctx, "survey", func(ctx context.Context, box *sandbox.Box) error {
		p, err := s.planner.plan(ctx, caller, images, forSetup(request.Launch))
		if err != nil {
			return err
		}
		at := workplace{name: box.Name, dir: path.Join(guestapi.Home, request.Folder), branch: setupBranch, from: from}
		e := errand{box: box, caller: caller, plan: p, at: at}
		return s.scratch.checkOut(ctx, &e, func(ctx context.Context, _ []string) error {
			n, err := s.needOf(ctx, e, origin{users: from.Commit})
			if err != nil {
				return err
			}
			n.rebuild = request.Rebuild
			_, err = n.find(ctx)
			if failed, hasFailed := errors.AsType[*setupFailure](err); hasFailed && request.Optional {
				setup = model.Setup{}
				return n.goOnWithout(ctx, failed)
			}
			return err
		})
	})
	return setup, err
}

package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/sandbox"
	"forge/pkg/sandbox/agent"
	"forge/pkg/supervisor/setupcache"
	"forge/pkg/text/problem"
)

const (
	setupBranch = "forge-setup"
	// The user is shown the end of a failed set-up's output, and the start, where npm has the cause before a page of usage.
	firstLines, lastLines = 8, 20
)

// reach is what a set-up may fetch: what the user has granted, or that and every package door.
type reach bool

const (
	withGrants reach = false
	withDoors  reach = true
)

// forSetup keeps of a launch its tools, limits and grants. What a set-up leaves is kept, so it gets no secret, and no file of --copy.
// It gets no service, because later sandboxes would lack what it wrote there.
func forSetup(launch api.Launch) api.Launch {
	launch = launch.ForCheck(agent.Shell())
	launch.Given, launch.Services = model.Given{}, nil
	return launch
}

// make runs the set-up on a commit in a box of its own, and stores the result under key.
func (n *need) make(ctx context.Context, key setupcache.Key, commit string, reach reach) error {
	unlock, err := n.services.Results.Lock(ctx, key, func() { n.caller.Progress("waiting for another command's set-up") })
	if err != nil {
		return err
	}
	defer unlock()
	if !n.rebuild && n.services.Results.Use(key) {
		return nil
	}
	launch := forSetup(n.plan.Launch)
	if reach == withDoors {
		if launch, err = n.openPackageDoors(ctx, launch); err != nil {
			return err
		}
	}
	return n.scratch.inBox(ctx, "setup", func(ctx context.Context, box *sandbox.Box) error {
		p, err := n.planner.plan(ctx, n.caller, n.plan.images, launch)
		if err != nil {
			return err
		}
		run := &setupRun{need: n, key: key}
		run.in = errand{
			box: box, caller: n.caller, plan: p, at: n.at, wanted: run.noteWanted,
			committed: !strings.HasPrefix(key.Source, uncommitted),
		}
		run.in.at.name, run.in.at.branch, run.in.at.from.Commit = box.Name, setupBranch, commit
		if run.ofAgent() {
			run.in.author = n.author
		}
		return n.scratch.checkOut(ctx, &run.in, run.install)
	})
}

func (n *need) openPackageDoors(ctx context.Context, launch api.Launch) (api.Launch, error) {
	asked, err := n.caller.Sources(ctx)
	sources := model.Registries{}
	maps.Copy(sources, launch.Sources)
	maps.Copy(sources, asked)
	launch.Sources = sources
	launch.Egress = launch.Egress.Allowing(grant.Packages()...)
	return launch, err
}

// setupRun is the making of one result, in the box of in.
type setupRun struct {
	need *need
	in   errand
	key  setupcache.Key

	mu     sync.Mutex
	wanted []grant.Grant
}

func (r *setupRun) ofAgent() bool { return r.key.Source != "" && r.key.Source != uncommitted }

func (r *setupRun) noteWanted(wanted grant.Grant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.wanted) < maxWanted {
		r.wanted = grant.Add(r.wanted, wanted)
	}
}

func (r *setupRun) lacked() []grant.Grant {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.wanted)
}

func (r *setupRun) install(ctx context.Context, env []string) error {
	caller, limits, began := r.in.caller, r.in.plan.images.Setup, time.Now()
	if _, err := sandbox.Call(ctx, r.in.box, guestapi.Mark, r.in.at.dir, wire.Exchange{}); err != nil {
		return err
	}
	what := "installing the dependencies (once)"
	if previous, found := r.need.services.Results.Previous(r.key); found && !r.need.rebuild {
		what = "updating the dependencies, because a manifest or a lockfile has changed"
		if r.need.sources != nil {
			what = "running the set-up again, because it builds from source that has changed"
		}
		seed := need{Setups: r.need.Setups, errand: r.in, unbuilt: true}
		if err := seed.place(ctx, previous, ""); err != nil {
			return err
		}
	}
	caller.Notice(what + ": " + r.key.Command)
	caller.Progress("installing")
	if !r.in.plan.Egress.Opens(grant.NPM) {
		env = append(env, "npm_config_prefer_offline=true") // npm would ask again about packages that the previous result has.
	}
	ran, err := r.in.run(ctx, command{text: r.key.Command, seconds: limits.Seconds, setting: "FORGE_SETUP_TIMEOUT", show: caller.lastLines()}, env)
	if err != nil {
		return err
	}
	if ran.State != model.CheckPassed {
		return &setupFailure{ran: ran, wanted: r.lacked(), ofAgent: r.ofAgent()}
	}
	size, err := r.store(ctx, limits)
	if errors.Is(err, setupcache.ErrTooLarge) {
		ran.State, ran.Log = model.CheckBroken, ""
		ran.Detail = "left more than the cache holds, which is " + units.BytesSize(float64(limits.Cache)) + " (FORGE_SETUP_CACHE)"
		return &setupFailure{ran: ran, ofAgent: r.ofAgent()}
	}
	if err != nil {
		return problem.Wrap(err, "cannot keep the set-up's result", "Check the free disk of forge's state folder. --setup none goes on without.")
	}
	caller.Notice(fmt.Sprintf("installed in %s, and kept for later sandboxes (%s)", time.Since(began).Round(time.Second), units.HumanSize(float64(size))))
	// A proposed command says so when it passes over a part that has failed.
	for line := range strings.Lines(ran.Log) {
		if text, found := strings.CutPrefix(line, "forge: going on"); found {
			caller.Notice(fmt.Sprintf("the set-up went on%.200s. `forge setup --rebuild` tries again", strings.TrimRight(text, "\n")))
		}
	}
	if lacked := r.lacked(); len(lacked) > 0 {
		caller.Notice(fmt.Sprintf("the set-up was refused %s, and went on. If something is missing: `forge setup --rebuild --allow %[1]s`", grant.Join(lacked)))
	}
	return nil
}

// store returns the result's size.
func (r *setupRun) store(ctx context.Context, limits model.SetupLimits) (size int64, err error) {
	// The set-up may have replaced the guest with a program that never answers.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(limits.Seconds)*time.Second+time.Minute)
	defer cancel()
	const step = "keeping the dependencies"
	r.in.caller.Progress(step)
	build, err := r.build(ctx)
	if err != nil {
		return 0, err
	}
	var edited []string
	err = r.need.services.Results.Put(r.key, build, limits.Cache, func(w io.Writer) (err error) {
		progress := &counter{caller: r.in.caller, step: step}
		onFrame := func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
			_, err := io.MultiWriter(progress, w).Write(frame.Payload)
			return err
		}
		edited, err = sandbox.Call(ctx, r.in.box, guestapi.Collect, r.in.at.dir, wire.Exchange{OnFrame: onFrame})
		size = int64(progress.total)
		return err
	})
	if len(edited) > 0 {
		r.in.caller.Notice(fmt.Sprintf("the set-up changed tracked files, which sandboxes get unchanged: %.300s", strings.Join(edited, ", ")))
	}
	return size, err
}

func (r *setupRun) build(ctx context.Context) (build setupcache.Build, err error) {
	build.Sources, err = sandbox.Call(ctx, r.in.box, guestapi.Built, r.in.at.dir, wire.Exchange{})
	if err != nil || len(build.Sources) == 0 || !r.in.committed {
		return build, err
	}
	here := need{errand: r.in, key: r.key, sources: build.Sources}
	key, err := here.survey(ctx, r.in.at.from.Commit)
	build.Inputs = key.Inputs
	return build, err
}

// setupFailure is a set-up that has run, and failed. ofAgent means that it ran on manifests which an agent has changed.
type setupFailure struct {
	ran     model.Check
	wanted  []grant.Grant
	ofAgent bool
}

// IsSetupFailure reports whether err says that a set-up has run, and failed.
func IsSetupFailure(err error) bool {
	_, failed := errors.AsType[*setupFailure](err)
	return failed
}

// outcome completes "the set-up".
func (f *setupFailure) outcome() string {
	if len(f.wanted) > 0 {
		return f.ran.Detail + " and lacked --allow " + grant.Join(f.wanted)
	}
	return f.ran.Detail
}

func (f *setupFailure) summary() string {
	if f.ofAgent {
		return "the set-up of the dependencies that the agent has changed " + f.outcome()
	}
	return "the set-up " + f.outcome()
}

func (f *setupFailure) Error() string {
	lines := strings.Split(strings.TrimSpace(f.ran.Log), "\n")
	if lines[0] == "" {
		return f.summary()
	}
	if len(lines) > firstLines+lastLines {
		lines = slices.Replace(lines, firstLines, len(lines)-lastLines, "…")
	}
	text := f.summary() + ". It printed:"
	for _, line := range lines {
		text += fmt.Sprintf("\n  %.300s", line)
	}
	return text
}

// Unwrap gives the remedy.
func (f *setupFailure) Unwrap() error {
	const orElse = "name another command with --setup, or go on without: --setup none."
	if len(f.wanted) > 0 {
		return problem.New(f.summary(), "Add that grant if you trust it, "+orElse)
	}
	return problem.New(f.summary(), "Mend that, "+orElse)
}

// asCheck is the result of a check whose PR cannot be installed. The agent can mend that, unless it is for want of a grant.
func (f *setupFailure) asCheck(command string) model.Check {
	result := f.ran
	result.NotRun = true
	result.Command, result.Detail = command, "could not install what the PR has changed: the set-up "+f.outcome()
	result.Log = "$ " + f.ran.Command + "\n" + result.Log
	if len(f.wanted) > 0 {
		result.State = model.CheckBroken
	}
	return result
}

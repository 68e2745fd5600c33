package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/workstation/control"
)

// newSandbox is what the settings and the flags ask of a new session's sandbox.
func newSandbox(ctx context.Context, e *env) (sandbox api.Sandbox, err error) {
	sandbox.Limits, sandbox.Given.TimeZone = newSpec(e.config.Settings).Limits, timeZone()
	sandbox.Environment.Subfolder = e.repo.Subfolder
	usual, err := usualVariables(ctx, e)
	if err != nil {
		return sandbox, err
	}
	if err := addVariables(ctx, e, &sandbox, usual); err != nil {
		return sandbox, err
	}
	sandbox.Environment.Copies = usualCopies(e)
	if err := addCopies(ctx, e, &sandbox); err != nil {
		return sandbox, err
	}
	if notice := e.repo.NoticeOfInstructions(ctx, sandbox.Given.Files); notice != "" {
		e.console.Notice(notice)
	}
	if sandbox.Environment.Toolchain, err = chooseToolchain(ctx, e, true); err != nil {
		return sandbox, err
	}
	if sandbox.Environment.AgentsBranch, err = e.branches().Current(ctx); err != nil {
		return sandbox, err
	}
	if sandbox.Environment.Services, err = chooseServices(ctx, e, sandbox.Environment); err != nil {
		return sandbox, err
	}
	sandbox.Environment.Setup, err = chooseSetup(ctx, e)
	return sandbox, err
}

// inheritSandbox is a session's sandbox, plus flags, for a resume, a revision or a check. The settings give only the
// process limit, any runtime that they name, the values of the session's secrets, and a set-up if it had none.
func inheritSandbox(ctx context.Context, e *env, stored model.Spec) (sandbox api.Sandbox, err error) {
	sandbox = api.Sandbox{Environment: stored.Environment, Limits: inheritLimits(e, stored.Limits)}
	sandbox.Given.TimeZone = timeZone()
	secrets, err := usualSecrets(ctx, e, stored.SecretNames)
	if err != nil {
		return sandbox, err
	}
	if err := addVariables(ctx, e, &sandbox, secrets); err != nil {
		return sandbox, err
	}
	if err := addCopies(ctx, e, &sandbox); err != nil {
		return sandbox, err
	}
	if sandbox.Environment.Toolchain, err = inheritToolchain(ctx, e, stored.Toolchain); err != nil {
		return sandbox, err
	}
	if sandbox.Environment.Services, err = inheritServices(ctx, e, sandbox.Environment); err != nil {
		return sandbox, err
	}
	wantsSetup := cmp.Or(e.config.Setup, e.config.SetupAccepted, config.None) != config.None
	if e.flags.has("setup") || (stored.Setup.Command == "" && wantsSetup) {
		sandbox.Environment.Setup, err = chooseSetup(ctx, e)
	}
	return sandbox, err
}

func inheritLimits(e *env, stored model.Limits) model.Limits {
	limits := newSpec(e.config.Settings).Limits
	limits.Runtime = cmp.Or(limits.Runtime, stored.Runtime)
	if !e.flags.has("memory") {
		limits.Memory = cmp.Or(stored.Memory, limits.Memory)
	}
	if !e.flags.has("cpus") {
		limits.CPUs = stored.CPUs
	}
	return limits
}

func inheritToolchain(ctx context.Context, e *env, stored model.Toolchain) (choice model.Toolchain, err error) {
	choice = stored
	if e.flags.has("image") || e.flags.has("toolchain") {
		if choice, err = chooseToolchain(ctx, e, true); err != nil {
			return choice, err
		}
	}
	if !e.flags.has("image") && stored.Image != "" {
		choice.Image, choice.FromRepository = stored.Image, stored.FromRepository
	}
	choice.Packages, err = e.loader.lists.addPackages(stored.Packages)
	return choice, err
}

// configureTargets is configureSandbox for `auto` and `check`. A target with an earlier session gets that one's sandbox.
// The launch gets a new one only if a target needs it, since choosing one may ask questions.
func configureTargets(ctx context.Context, e *env, o egressOptions, launch *api.Launch, targets []api.Target) error {
	if err := inheritSandboxes(ctx, e, targets); err != nil {
		return err
	}
	if slices.ContainsFunc(targets, func(target api.Target) bool { return target.Sandbox == nil }) {
		return configureSandbox(ctx, e, o, launch)
	}
	return addEgress(ctx, e, o, launch)
}

func inheritSandboxes(ctx context.Context, e *env, targets []api.Target) error {
	isItem := func(target api.Target) bool { return target.ID != 0 || target.Outside != nil }
	if !slices.ContainsFunc(targets, isItem) || !e.hasState() {
		return nil
	}
	sessions, err := control.Call(ctx, e.link, api.Earlier, targets)
	if err != nil {
		return err
	}
	for i, session := range sessions[:min(len(sessions), len(targets))] {
		if session.Name == "" {
			continue
		}
		// Sessions that are alike share the work, and the notices.
		if twin := slices.IndexFunc(sessions, func(other api.Session) bool { return reflect.DeepEqual(other.Spec, session.Spec) }); twin < i {
			targets[i].Sandbox = targets[twin].Sandbox
			continue
		}
		sandbox, err := inheritSandbox(ctx, e, session.Spec)
		if err != nil {
			return err
		}
		targets[i].Sandbox = &sandbox
	}
	return nil
}

// timeZone returns the user's, as a value for TZ. It is empty if the machine does not name one.
func timeZone() string {
	zone := strings.TrimPrefix(os.Getenv("TZ"), ":")
	if zone != "" && !filepath.IsAbs(zone) {
		return zone
	}
	file, _ := filepath.EvalSymlinks(cmp.Or(zone, "/etc/localtime"))
	// On macOS the folder can be zoneinfo.default.
	_, below, _ := strings.Cut(file, "/zoneinfo")
	_, name, _ := strings.Cut(below, "/")
	return name
}

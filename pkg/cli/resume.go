package cli

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/checkout"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resume [SESSION] [flags] [-- ARGS]", Args: sessionThenArgs,
		Short: "Restore an ended session's work and conversation in a new sandbox",
		Long: "Restore an ended session's work and conversation in a new sandbox.\n" +
			"It keeps the last agent, model, memory, CPUs, --claude and --plan, unless you give others. ARGS go to the agent." + aboutSession,
		Example: "  forge resume\n  forge resume calm-otter -p \"now add a test\"",
	}
	flags, at := addLaunchFlags(cmd), atFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		session, agentArgs := splitAtDash(cmd, args)
		return notStarted(a.resume(cmd.Context(), flags, first(session), *at, agentArgs))
	}
	return cmd
}

func (a *app) resume(ctx context.Context, flags *launchFlags, name, at string, args []string) error {
	if err := flags.check(); err != nil {
		return err
	}
	s, session, err := a.findSession(ctx, name)
	if err != nil {
		return err
	}
	if s.link.Server != nil {
		if err := a.checkServerRecord(ctx, s, flags, &session); err != nil {
			return err
		}
	}
	// The session's own repository gives the settings, and its agent, model, toolchain, memory and CPUs give way to flags alone.
	if _, err := workspace.Open(ctx, session.Path); err == nil {
		a.repoDir = session.Path
	}
	own := []config.Entry{
		{Key: "FORGE_AGENT", Value: session.Agent, Source: "the session"},
		{Key: "FORGE_BRING", Value: session.Bring, Source: "the session"},
		{Key: "FORGE_AGENT_MODEL", Value: session.Model, Source: "the session"},
	}
	if !flags.cmd.Flags().Changed("claude") && !flags.cmd.Flags().Changed("passthrough") {
		flags.claude = session.Server.Anthropic
	} else if flags.claude != session.Server.Anthropic {
		own, session.Model = own[:2], ""
	}
	if !flags.cmd.Flags().Changed("plan") {
		flags.plan = session.Plan
	}
	if s, err = a.load(ctx, needs{engine: true, slug: session.Slug}, append(flags.entries(), own...)...); err != nil {
		return err
	}
	launch, err := a.launch(flags, s, args)
	if err != nil {
		return err
	}
	if err := checkSameAnthropic(flags, session, launch); err != nil {
		return err
	}
	if err := a.addEgress(ctx, s, &flags.egress, session.Egress, &launch); err != nil {
		return err
	}
	if launch.Toolchain, err = a.toolchainAgain(ctx, s, flags, session.Toolchain); err != nil {
		return err
	}
	if launch.Model == "" && launch.Agent == session.Agent {
		launch.Model = session.Model
	}
	if !flags.cmd.Flags().Changed("memory") {
		launch.Limits.Memory = session.Limits.Memory
	}
	if !flags.cmd.Flags().Changed("cpus") {
		launch.Limits.CPUs = session.Limits.CPUs
	}
	launch.Limits.Runtime = cmp.Or(launch.Limits.Runtime, session.Limits.Runtime)
	if at != "" {
		if at, err = findCheckpoint(ctx, s, session.Name, at); err != nil {
			return err
		}
		session.Checkpoint.Commit = at
	} else {
		for _, line := range checkout.EarlierWork(session) {
			a.console.Notice(line)
		}
	}
	v := a.newView(s, launch)
	if snapshot := a.rereadExtras(ctx, s, session); snapshot != nil {
		defer func() { _ = snapshot.Close() }()
		launch.Extras = snapshot.Extras
		s.offerExtras(snapshot)
	} else if session.Extras != nil && (session.Extras.Ignore != "" || session.Extras.Filters.Drivers != "") {
		launch.Extras = &model.Extras{Ignore: session.Extras.Ignore, Filters: session.Extras.Filters}
		api.AskExtras.Answer(s.link.Answers, func(context.Context, wire.None, io.Writer) error { return nil })
	}
	launch.Author = session.Author
	return v.follow(ctx, func(ctx context.Context, link control.Link, exchange wire.Exchange) (api.Outcome, error) {
		return control.Converse(ctx, link, api.Resume, api.ResumeRequest{Launch: launch, Session: session.Name, At: at}, exchange)
	})
}

// findCheckpoint also saves a workspace that was kept, because the checkpoint will take its place.
func findCheckpoint(ctx context.Context, s *env, session, id string) (string, error) {
	work, err := control.Call(ctx, s.link, api.Work, api.WorkRequest{Session: session, Save: true})
	if err != nil {
		return "", err
	}
	return work.Checkpoint(id)
}

// toolchainAgain changes only the part of a session's toolchain that a flag names.
func (a *app) toolchainAgain(ctx context.Context, s *env, flags *launchFlags, before model.Toolchain) (model.Toolchain, error) {
	newImage, newNames := flags.cmd.Flags().Changed("image"), flags.cmd.Flags().Changed("toolchain")
	if !newImage && !newNames {
		return before, nil
	}
	choice, err := a.chooseToolchain(ctx, s, true)
	if !newImage && before.Image != "" {
		choice.Image, choice.FromRepository = before.Image, before.FromRepository
	}
	return choice, err
}

// rereadExtras reads from the user's repository what the forge never held: submodules, and uncommitted work
// that the agent did not touch. It returns nil if there is no need, or the repository has moved on.
func (a *app) rereadExtras(ctx context.Context, s *env, session api.Session) *workspace.Snapshot {
	if session.Extras == nil {
		return nil
	}
	// A checkpoint has every uncommitted file, the user's too.
	clean := session.Extras.Loose == "" || session.Checkpoint.Commit != ""
	if clean && session.Extras.Submodules == 0 {
		return nil
	}
	if s.link.Slug == session.Slug {
		options := workspace.Options{Clean: clean, NoHistory: session.ForgeSlug != session.Slug}
		if snapshot, err := a.snapshot(ctx, s, options); err == nil && snapshot.Commit == session.Commit {
			if !clean && (snapshot.Extras == nil || snapshot.Extras.Loose != session.Extras.Loose) {
				a.console.Notice("your uncommitted work has changed since the session began, and goes in as it is now")
				for _, notice := range snapshot.Notices {
					a.console.Notice(notice)
				}
			}
			return snapshot
		} else if err == nil {
			_ = snapshot.Close()
		}
	}
	a.console.Notice("your repository has moved on, so the sandbox gets no submodule, and none of your own uncommitted work that the agent left alone")
	return nil
}

// checkServerRecord keeps a server's record of a session from choosing what a resume sends there: another repository's work,
// the API key, or the user's own files.
func (a *app) checkServerRecord(ctx context.Context, s *env, flags *launchFlags, session *api.Session) error {
	given := flags.cmd.Flags().Changed
	if repo, err := workspace.Open(ctx, session.Path); err == nil && (s.repo == nil || repo.CommonDir != s.repo.CommonDir) {
		return problem.New("session "+session.Name+" belongs to "+session.Path, "With a server, run this there, or name that folder with --repo.")
	}
	if session.Server.Anthropic && !given("claude") && !given("passthrough") {
		return problem.New("session "+session.Name+" used Anthropic's API, and your key goes to a server only when you say so",
			"Add --claude, or --claude=false for a local model.")
	}
	if had := cmp.Or(session.Bring, config.None); had != config.None && had != strings.Join(s.config.Bring, ",") && !given("bring") {
		a.console.Notice("the session had your own " + had + ". With a server, only --bring or FORGE_BRING sends them again")
	}
	session.Bring = ""
	return nil
}

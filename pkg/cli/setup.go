package cli

import (
	"context"
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/model/grant"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

const setupKey = "FORGE_SETUP"

type setupOptions struct {
	egress  egressOptions
	rebuild bool
}

func newSetupCommand(l *loader) *cobra.Command {
	var o setupOptions
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Install this repository's dependencies, for every later sandbox",
		Long: "Install this repository's dependencies, for every later sandbox.\n" +
			"The first session does that too. It runs again when a manifest, a lockfile, the command, a variable or a tool changes.",
		Example: "  forge setup\n  forge setup --setup \"make deps\" --allow read:example.com\n  forge setup --rebuild",
		Args:    cobra.NoArgs,
		RunE:    runE(l, needs{repository: true, engine: true, sandbox: true}, &o, runSetup),
	}
	addSandboxFlags(cmd)
	_ = cmd.Flags().MarkHidden("service")
	o.egress.addFlags(cmd)
	cmd.Flags().BoolVar(&o.rebuild, "rebuild", false, "install again, from nothing")
	return cmd
}

func runSetup(ctx context.Context, e *env, o setupOptions) error {
	request := api.SetupRequest{Rebuild: o.rebuild}
	request.Spec = newSpec(e.config.Settings)
	e.config.Services = []string{config.None} // A set-up has none.
	if err := configureSandbox(ctx, e, o.egress, &request.Launch); err != nil {
		return err
	}
	if request.Setup.Command == "" {
		if proposed, err := installCommand(ctx, e); err == nil && proposed == "" {
			e.console.Notice("no manifest names dependencies to install. --setup gives a command of your own")
			return nil
		}
		return problem.New("no set-up is accepted for this repository",
			"Accept the one that forge proposes with `forge config set --local "+setupKey+" auto`, or name a command there.")
	}
	snapshot, err := e.snapshot(ctx, workspace.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = snapshot.Close() }()
	e.startFrom(snapshot, &request.StartRequest)
	if _, err := control.Call(ctx, e.link, api.RunSetup, request); err != nil {
		return err
	}
	e.console.Notice("the dependencies are ready")
	return nil
}

// chooseSetup returns the set-up that the user has accepted for this repository, if any. It asks once for each proposal.
func chooseSetup(ctx context.Context, e *env) (model.Setup, error) {
	choice := e.config.Setup
	switch {
	case choice == config.None:
		return model.Setup{}, nil
	case choice != "" && choice != config.Auto:
		return model.Setup{Command: choice}, nil
	}
	proposed, err := installCommand(ctx, e)
	if err != nil || proposed == "" {
		return model.Setup{}, err
	}
	if choice != config.Auto && proposed != e.config.SetupAccepted {
		if accepted, err := offerSetup(ctx, e, proposed); !accepted {
			return model.Setup{}, err
		}
	}
	return model.Setup{Command: proposed}, nil
}

func offerSetup(ctx context.Context, e *env, command string) (bool, error) {
	if !e.console.Interactive() {
		e.console.Notice("the dependencies are not installed. --setup auto, or `forge config set --local " + setupKey +
			" auto`, has forge run this once: " + command)
		return false, nil
	}
	e.console.Notice("the dependencies can be installed once, for every session and check, with:\n  " + command +
		"\nThat runs your commit's code in a sandbox which can download packages. The agent still cannot.")
	accepted, err := e.accept(ctx, "Install them?", setupKey, command)
	if err != nil {
		return false, err
	}
	if accepted {
		e.config.SetupAccepted = command
	} else {
		e.config.Setup = config.None
	}
	return accepted, nil
}

// writeSources answers api.AskSources.
func (e *env) writeSources(ctx context.Context, _ wire.None, w io.Writer) error {
	sources, err := sourcesFor(ctx, e.link, e.checkoutDir(), grant.Packages())
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(sources)
}

package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/internal/agent"
	"forge/pkg/internal/control"
	"forge/pkg/internal/git"
	"forge/pkg/internal/github"
	"forge/pkg/internal/ollama"
	"forge/pkg/internal/sandbox"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Check everything that forge needs, and test a real sandbox's walls", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context(), *asJSON) }
	return cmd
}

func (a *app) doctor(ctx context.Context, asJSON bool) error {
	s, err := a.locate(ctx, needs{})
	if err != nil {
		return err
	}
	a.console.Progress("checking")
	checks := slices.Concat([]control.Check{checkGit(ctx)}, checkModel(ctx, s), []control.Check{checkGitHub(ctx, s)}, a.checkSandbox(ctx, s))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var report strings.Builder
	code := 0
	for _, check := range checks {
		text := strings.TrimSpace(check.Detail + "\n" + check.Remedy)
		fmt.Fprintf(&report, "%-8s %-11s %s\n", check.State, check.Name, strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", 21)))
		if check.State == control.Fail {
			code = exitFailure
		}
	}
	if asJSON {
		err = printJSON(a.console, checks)
	} else {
		err = a.console.Print(report.String())
	}
	if err != nil {
		return err
	}
	return exitWith(code)
}

func checkGit(ctx context.Context) control.Check {
	version, err := git.Runner{}.Output(ctx, "version")
	if err != nil {
		return control.Failed("git", control.Fail, err)
	}
	var major, minor int
	if _, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor); major*1000+minor < 2031 {
		return control.Check{Name: "git", State: control.Fail, Detail: version, Remedy: "Install git 2.31 or later."}
	}
	return control.Check{Name: "git", State: control.Pass, Detail: version}
}

func checkModel(ctx context.Context, s *setting) []control.Check {
	// Without Ollama, someone who has a key can still use --claude.
	severity := control.Fail
	if s.config.APIKey != "" {
		severity = control.Warn
	}
	models, err := ollama.Catalogue(ctx, s.config.OllamaURL)
	if err != nil {
		return []control.Check{control.Failed("ollama", severity, err)}
	}
	server := control.Check{Name: "ollama", State: control.Pass, Detail: s.config.OllamaURL}
	name, err := ollama.Choose(ctx, s.config.OllamaURL, s.config.Model, true)
	if err != nil {
		return []control.Check{server, control.Failed("model", severity, err)}
	}
	for _, model := range models {
		if ollama.SameModel(model.Name, name) && model.Reason != "" {
			return []control.Check{server, {Name: "model", State: control.Warn, Detail: name + ": " + model.Reason, Remedy: "Choose another from `forge models`."}}
		}
	}
	return []control.Check{server, {Name: "model", State: control.Pass, Detail: name + " is local, and has tools"}}
}

// checkGitHub only warns, because `forge checkout` needs no GitHub.
func checkGitHub(ctx context.Context, s *setting) control.Check {
	host := "github.com"
	if s.repo != nil {
		if dest, err := github.Resolve(ctx, s.repo.Git, github.Settings{Repo: s.config.GitHubRepo, Owner: s.config.GitHubOwner}); err == nil {
			host = dest.Base.Host
		}
	}
	client, err := github.Connect(ctx, host, github.Options{})
	if err != nil {
		return control.Failed("gh", control.Warn, err)
	}
	return control.Check{Name: "gh", State: control.Pass, Detail: "logged in to " + host + " as " + client.Login()}
}

// checkSandbox builds what a session here would use.
func (a *app) checkSandbox(ctx context.Context, s *setting) []control.Check {
	program, err := agent.Find(s.link.Paths.Config, s.config.Agent)
	checkup := control.Checkup{Agent: program.Install, Limits: limitsOf(s.config.Settings)}
	if err == nil {
		checkup.Toolchain, err = a.chooseToolchain(ctx, s, false)
	}
	if err != nil {
		return []control.Check{control.Failed("agent", control.Fail, err)}
	}
	return append([]control.Check{
		{Name: "agent", State: control.Pass, Detail: strings.TrimSpace(program.Name + " " + program.Package)},
		{Name: "toolchain", State: control.Pass, Detail: checkup.Toolchain.String()},
	}, checkEngine(ctx, s, checkup)...)
}

func checkEngine(ctx context.Context, s *setting, checkup control.Checkup) []control.Check {
	_, err := sandbox.Find(os.Getenv, sandbox.UsualSockets(os.Getenv))
	var checks []control.Check
	if err == nil {
		checks, err = control.Call(ctx, s.link, control.Doctor, checkup)
	}
	if err != nil {
		return []control.Check{control.Failed("engine", control.Fail, err)}
	}
	return checks
}

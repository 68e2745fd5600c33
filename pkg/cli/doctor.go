package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/sandbox/agent"
	"forge/pkg/supervisor/ollama"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/github"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Check everything that forge needs, and test a real sandbox's walls", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context(), *asJSON) }
	return cmd
}

func (a *app) doctor(ctx context.Context, asJSON bool) error {
	s, err := a.load(ctx, needs{ownConnect: true})
	if err != nil {
		return err
	}
	checks := a.checks(ctx, s)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var report strings.Builder
	code := 0
	for _, check := range checks {
		text := strings.TrimSpace(check.Detail + "\n" + check.Remedy)
		fmt.Fprintf(&report, "%-8s %-11s %s\n", check.State, check.Name, strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", 21)))
		if check.State == api.Fail {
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

func (a *app) checks(ctx context.Context, s *env) []api.Finding {
	checks := []api.Finding{checkGit(ctx)}
	if _, err := a.useServer(ctx, s); err != nil {
		return append(checks, api.Failed("server", api.Fail, err), checkGitHub(ctx, s))
	} else if s.link.Server != nil {
		checks = append(checks, api.Finding{Name: "server", State: api.Pass, Detail: s.link.Server.To.String() + " has forge " + version()})
	}
	a.console.Progress("checking")
	return slices.Concat(checks, checkModel(ctx, s), []api.Finding{checkGitHub(ctx, s)}, a.checkSandbox(ctx, s))
}

func checkGit(ctx context.Context) api.Finding {
	version, err := git.Runner{}.Output(ctx, "version")
	if err != nil {
		return api.Failed("git", api.Fail, err)
	}
	var major, minor int
	if _, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor); major*1000+minor < 2031 {
		return api.Finding{Name: "git", State: api.Fail, Detail: version, Remedy: "Install git 2.31 or later."}
	}
	return api.Finding{Name: "git", State: api.Pass, Detail: version}
}

func checkModel(ctx context.Context, s *env) []api.Finding {
	// Without Ollama, someone who has a key can still use --claude.
	choice := control.ModelChoice{Model: s.config.Model, Severity: api.Fail}
	if s.config.APIKey != "" {
		choice.Severity = api.Warn
	}
	if s.link.Server == nil {
		return checkOllama(ctx, s.config.OllamaURL, choice)
	}
	checks, err := control.Ask(ctx, s.link.Server, control.CheckModel, choice)
	if err != nil {
		return []api.Finding{api.Failed("ollama", choice.Severity, err)}
	}
	return checks
}

func checkOllama(ctx context.Context, address string, choice control.ModelChoice) []api.Finding {
	models, err := ollama.Catalogue(ctx, address)
	if err != nil {
		return []api.Finding{api.Failed("ollama", choice.Severity, err)}
	}
	server := api.Finding{Name: "ollama", State: api.Pass, Detail: address}
	name, err := ollama.Choose(ctx, address, choice.Model, true)
	if err != nil {
		return []api.Finding{server, api.Failed("model", choice.Severity, err)}
	}
	for _, installed := range models {
		if ollama.SameModel(installed.Name, name) && installed.Reason != "" {
			return []api.Finding{server, {Name: "model", State: api.Warn, Detail: name + ": " + installed.Reason, Remedy: "Choose another from `forge models`."}}
		}
	}
	return []api.Finding{server, {Name: "model", State: api.Pass, Detail: name + " is local, and has tools"}}
}

// checkGitHub only warns, because `forge checkout` needs no GitHub.
func checkGitHub(ctx context.Context, s *env) api.Finding {
	host := "github.com"
	if s.repo != nil {
		if dest, err := s.gitHubDestination(ctx); err == nil {
			host = dest.Base.Host
		}
	}
	client, err := github.Connect(ctx, host, github.Options{})
	if err != nil {
		return api.Failed("gh", api.Warn, err)
	}
	return api.Finding{Name: "gh", State: api.Pass, Detail: "logged in to " + host + " as " + client.Login()}
}

// checkSandbox builds what a session here would use.
func (a *app) checkSandbox(ctx context.Context, s *env) []api.Finding {
	program, err := agent.Find(s.link.Paths.Config, s.config.Agent)
	checkup := api.DoctorRequest{Agent: program.AgentInstall, Limits: limitsOf(s.config.Settings)}
	if err == nil {
		checkup.Toolchain, err = a.chooseToolchain(ctx, s, false)
	}
	if err != nil {
		return []api.Finding{api.Failed("agent", api.Fail, err)}
	}
	return append([]api.Finding{
		{Name: "agent", State: api.Pass, Detail: strings.TrimSpace(program.Name + " " + program.Package)},
		{Name: "toolchain", State: api.Pass, Detail: checkup.Toolchain.String()},
	}, checkEngine(ctx, s, checkup)...)
}

func checkEngine(ctx context.Context, s *env, checkup api.DoctorRequest) []api.Finding {
	err := s.noEngine
	var checks []api.Finding
	if err == nil {
		checks, err = control.Call(ctx, s.link, api.Doctor, checkup)
	}
	if err != nil {
		return []api.Finding{api.Failed("engine", api.Fail, err)}
	}
	return checks
}

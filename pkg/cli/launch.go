package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/gateway/anthropic"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/model/grant"
	"forge/pkg/sandbox/agent"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/terminal"
)

const maxTask = 2 * units.MiB

// launchFlags are what `run`, `resume` and `auto` share.
type launchFlags struct {
	cmd                    *cobra.Command
	task                   string
	detached, claude, plan bool
	egress                 egressFlags
}

// settingFlags maps each flag that overrides a setting to its key.
func settingFlags() [][3]string {
	return [][3]string{
		{"agent", "FORGE_AGENT", "the `agent`: claude (default), codex, opencode, aider, shell, or one of your own"},
		{"image", "FORGE_AGENT_IMAGE", "put the agent on this `image`, in place of a detected toolchain"},
		{"toolchain", "FORGE_TOOLCHAIN", "the sandbox's `languages`: auto (default), none, or some of node,python,rust,go"},
		{"bring", "FORGE_BRING", "your own `files` for the agent: all, none (default), or some of instructions,commands,skills"},
		{"model", "FORGE_AGENT_MODEL", "a local `model` (default: an installed one that has tools)"},
		{"memory", "FORGE_AGENT_MEM_LIMIT", "the sandbox's memory limit, as a `size` (default 4g)"},
		{"cpus", "FORGE_AGENT_CPUS", "the sandbox's CPU limit, in `cores` (default: all but one, and at least two)"},
		{"timeout", "FORGE_TIMEOUT", "stop after this `time`, such as 30m (default 8h when unattended, else none)"},
		{"max-requests", "FORGE_MAX_REQUESTS", "stop after this many model `requests` (default 2000 when unattended, else none)"},
		{"max-tokens", "FORGE_MAX_TOKENS", "stop after this many `tokens` (default 100m when unattended, else none)"},
	}
}

// addAgentFlags adds those that choose an agent and its sandbox.
func addAgentFlags(cmd *cobra.Command) *launchFlags {
	f := &launchFlags{cmd: cmd}
	for _, flag := range settingFlags() {
		cmd.Flags().String(flag[0], "", flag[2])
	}
	cmd.Flags().BoolVar(&f.claude, "claude", false, "use Anthropic's API with your key, in place of Ollama")
	cmd.Flags().BoolVar(&f.claude, "passthrough", false, "the same as --claude")
	f.egress.add(cmd)
	return f
}

func addLaunchFlags(cmd *cobra.Command) *launchFlags {
	f := addAgentFlags(cmd)
	cmd.Flags().StringVarP(&f.task, "prompt", "p", "", "do one `task` with no terminal; - reads it from standard input")
	cmd.Flags().BoolVarP(&f.detached, "detach", "d", false, "start in the background, and print the session's name")
	cmd.Flags().BoolVar(&f.plan, "plan", false, "let the agent read, and file issues and comments, but not push")
	return f
}

func (f *launchFlags) entries() []config.Entry {
	var entries []config.Entry
	for _, flag := range settingFlags() {
		entries = append(entries, config.Entry{Key: flag[1], Value: f.cmd.Flags().Lookup(flag[0]).Value.String(), Source: "--" + flag[0]})
	}
	return entries
}

// check refuses a bad flag as a fault of usage, before any other source of settings is read.
func (f *launchFlags) check() error {
	if _, err := config.Load(f.entries(), nil); err != nil {
		return misuse(err)
	}
	_, err := f.egress.over(grant.Policy{})
	return err
}

func limitsOf(settings config.Settings) model.Limits {
	return model.Limits{Memory: settings.Memory, CPUs: settings.CPUs, PIDs: settings.PIDs, Runtime: settings.OCIRuntime}
}

func budgetOf(s *env, unattended bool) budget.Amounts {
	limits := budget.Defaults(unattended)
	maps.Copy(limits, s.config.Budget)
	return limits
}

// configureSandbox gives a new sandbox its grants and its toolchain.
func (a *app) configureSandbox(ctx context.Context, s *env, flags *egressFlags, launch *api.Launch) (err error) {
	if err := a.addEgress(ctx, s, flags, s.config.Egress, launch); err != nil {
		return err
	}
	launch.Toolchain, err = a.chooseToolchain(ctx, s, true)
	return err
}

// chooseAgent chooses the agent and its model.
func (a *app) chooseAgent(f *launchFlags, s *env, args []string) (api.Launch, error) {
	settings := s.config.Settings
	launch := api.Launch{
		Spec:      model.Spec{Agent: settings.Agent, Model: settings.Model, Window: settings.Window, Plan: f.plan, Limits: limitsOf(settings)},
		OllamaURL: settings.OllamaURL, Args: args, Detached: f.detached, CanAsk: a.console.Interactive(),
	}
	program, err := agent.Find(s.link.Paths.Config, launch.Agent)
	if err != nil {
		return launch, err
	}
	launch.Program = program
	if !program.NeedsModel && !f.cmd.Flags().Changed("model") {
		launch.Model = "" // The usual agent's model must not make a shell wait for Ollama.
	}
	if f.claude {
		if err := useAnthropic(&launch, s.config, f.cmd.Flags().Changed("model")); err != nil {
			return launch, err
		}
	}
	return launch, checkModelServer(launch)
}

// launch also gives the agent its task or its terminal.
func (a *app) launch(f *launchFlags, s *env, args []string) (api.Launch, error) {
	launch, err := a.chooseAgent(f, s, args)
	if err != nil {
		return launch, err
	}
	program := launch.Program
	switch {
	case f.cmd.Flags().Changed("prompt"):
		launch.Task, err = a.readTask(f.task)
		launch.Piped = f.task != "-" && !f.detached && isPiped(a.console.In)
	case f.detached && (program.NeedsModel || len(args) == 0):
		launch.Terminal = terminal.Assume(a.console)
	case !f.detached:
		launch.Terminal = terminal.Describe(a.console)
	}
	if err == nil && program.NeedsModel && launch.Terminal == nil && launch.Task == nil && len(args) == 0 {
		err = usageError(launch.Agent+" needs a terminal, and there is none", "Give it a task with -p, or start it with -d and attach later.")
	}
	launch.Budget = budgetOf(s, f.detached || launch.Terminal == nil)
	if err == nil {
		err = a.addOwnFiles(&launch, s.config.Bring)
	}
	return launch, err
}

// checkModelServer refuses a model server that the agent cannot speak to.
func checkModelServer(launch api.Launch) error {
	program, atAnthropic := launch.Program, launch.Anthropic != nil
	switch {
	case !program.NeedsModel:
	case atAnthropic && !slices.Contains(program.Models, agent.Anthropic):
		return usageError(launch.Agent+" cannot speak to Anthropic's API", "Use a local model, with --claude=false, or another --agent.")
	case !atAnthropic && !slices.Contains(program.Models, agent.Ollama):
		return usageError(launch.Agent+" cannot speak to Ollama", "Add --claude.")
	case atAnthropic && !program.PicksModel && !anthropic.IsModelID(launch.Model):
		return usageError(launch.Agent+" needs a model's full name with --claude", "Give one that begins with claude- to --model.")
	}
	return nil
}

func useAnthropic(launch *api.Launch, settings config.Loaded, modelChosen bool) error {
	if settings.NoAnthropic != nil {
		return settings.NoAnthropic
	}
	if !modelChosen && !strings.HasPrefix(launch.Model, "claude-") {
		launch.Model = "" // The usual model is one of Ollama's.
	}
	launch.Anthropic = &model.AnthropicAccess{URL: settings.AnthropicURL, Key: settings.APIKey}
	return anthropic.CheckKey(settings.APIKey)
}

// checkSameAnthropic keeps a resume from taking a session's code and conversation to another address unasked.
func checkSameAnthropic(f *launchFlags, session api.Session, launch api.Launch) error {
	asked := f.cmd.Flags().Changed("claude") || f.cmd.Flags().Changed("passthrough")
	if asked || launch.Anthropic == nil || launch.Anthropic.URL == session.Server.URL {
		return nil
	}
	return problem.New(
		fmt.Sprintf("session %s used %s, and your settings now name %s", session.Name, session.Server.URL, launch.Anthropic.URL),
		"Set that address and its key again, or add --claude to send the session to the new one.")
}

// isPiped tells a pipe or a file from a terminal, or from nothing.
func isPiped(stdin io.Reader) bool {
	file, isFile := stdin.(*os.File)
	if !isFile {
		return true
	}
	info, err := file.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
}

func (a *app) readTask(task string) (*string, error) {
	if task == "-" {
		read, err := io.ReadAll(io.LimitReader(a.console.In, maxTask+1))
		if err != nil {
			return nil, err
		}
		task = strings.TrimPrefix(string(read), "\ufeff")
	}
	switch {
	case len(task) > maxTask:
		return nil, usageError(fmt.Sprintf("the task is longer than %d MiB", maxTask/units.MiB), "Put it in a file of the repository, and name that in the task.")
	case !utf8.ValidString(task):
		return nil, usageError("the task is not UTF-8 text", "Save it as UTF-8.")
	case strings.TrimSpace(task) == "":
		return nil, usageError("the task is empty", "Give -p some text, or - with text on standard input.")
	}
	return &task, nil
}

// splitAtDash returns the arguments before and after --.
func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// sessionThenArgs accepts [SESSION] [-- ARGS].
func sessionThenArgs(cmd *cobra.Command, args []string) error {
	before, _ := splitAtDash(cmd, args)
	return cobra.MaximumNArgs(1)(cmd, before)
}

func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

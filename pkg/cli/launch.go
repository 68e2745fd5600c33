package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/model/budget"
	"forge/pkg/model/grant"
	"forge/pkg/sandbox/agent"
	"forge/pkg/workstation/terminal"
)

const maxTask = 2 * units.MiB

// launchOptions are what `run`, `resume` and `auto` share.
type launchOptions struct {
	task                   string
	detached, claude, plan bool
	// These tell a flag that was left out from one that is false or empty.
	taskGiven, claudeGiven, planGiven bool
	// server is set for a session that stays where it was. keepsModel means that its agent has run with its model.
	server     *serverChoice
	keepsModel bool
	// args go to the agent.
	args   []string
	egress egressOptions
}

// addAgentFlags adds those that choose an agent and its sandbox.
func (o *launchOptions) addAgentFlags(cmd *cobra.Command) {
	for _, flag := range []struct{ name, key, usage string }{
		{"agent", "FORGE_AGENT", "the `agent`: claude (default), codex, opencode, aider, shell, or one of your own"},
		{"bring", "FORGE_BRING", "your own `files` for the agent: all, none (default), or some of instructions,commands,skills"},
		{"model", "FORGE_AGENT_MODEL", "the `model` (default: an installed one that suits the agent)"},
		{"timeout", "FORGE_TIMEOUT", "stop after this `time`, such as 30m (default 8h when unattended, else none)"},
		{"max-requests", "FORGE_MAX_REQUESTS", "stop after this many model `requests` (default 2000 when unattended, else none)"},
		{"max-tokens", "FORGE_MAX_TOKENS", "stop after this many `tokens` (default 100m when unattended, else none)"},
	} {
		addSettingFlag(cmd, flag.name, flag.key, flag.usage)
	}
	_ = cmd.RegisterFlagCompletionFunc("agent", agentNames)
	addSandboxFlags(cmd)
	addProviderFlag(cmd)
	cmd.Flags().BoolVar(&o.claude, "claude", false, "use Anthropic's API with your key, in place of your model server")
	cmd.Flags().BoolVar(&o.claude, "passthrough", false, "the same as --claude")
	o.egress.addFlags(cmd)
}

// addSessionFlags adds those of `run` and `resume`.
func (o *launchOptions) addSessionFlags(cmd *cobra.Command) {
	o.addAgentFlags(cmd)
	cmd.Flags().StringVarP(&o.task, "prompt", "p", "", "do one `task` with no terminal; - reads it from standard input")
	cmd.Flags().BoolVarP(&o.detached, "detach", "d", false, "start in the background, and print the session's name")
	cmd.Flags().BoolVar(&o.plan, "plan", false, "let the agent read, and file issues and comments, but not push")
}

func (o *launchOptions) parse(cmd *cobra.Command, args []string) error {
	given := cmd.Flags().Changed
	o.taskGiven, o.planGiven, o.claudeGiven = given("prompt"), given("plan"), given("claude") || given("passthrough")
	_, o.args = splitAtDash(cmd, args)
	_, err := o.egress.applyTo(grant.Policy{})
	return err
}

// newSpec is what the settings, and the flags that override them, ask of a new session that nobody attends.
func newSpec(s config.Settings) model.Spec {
	return model.Spec{
		Agent:   s.Agent,
		Model:   s.Model,
		Window:  s.Window,
		Profile: s.Profile,
		Bring:   cmp.Or(strings.Join(s.Bring, ","), config.None),
		Egress:  s.Egress,
		Budget:  budgetOf(s, true),
		Limits:  model.Limits{Memory: s.Memory, CPUs: s.CPUs, PIDs: s.PIDs, Runtime: s.OCIRuntime},
	}
}

func budgetOf(s config.Settings, unattended bool) budget.Amounts {
	limits := budget.Defaults(unattended)
	maps.Copy(limits, s.Budget)
	return limits
}

// configureSandbox gives a new sandbox its grants and its environment.
func configureSandbox(ctx context.Context, e *env, o egressOptions, launch *api.Launch) error {
	if err := addEgress(ctx, e, o, launch); err != nil {
		return err
	}
	sandbox, err := newSandbox(ctx, e)
	*launch = launch.In(sandbox)
	return err
}

// chooseAgent returns a launch of a spec, with its agent's definition and its model server.
func chooseAgent(ctx context.Context, e *env, o launchOptions, spec model.Spec) (launch api.Launch, err error) {
	launch = api.Launch{Spec: spec, OllamaURL: e.config.OllamaURL, Args: o.args, Detached: o.detached, Spare: e.config.Spare}
	launch.CanAsk, launch.Notify = e.console.Interactive(), new(notifyFor(e))
	if o.planGiven {
		launch.Plan = o.plan
	}
	if launch.Program, err = agent.Find(e.link.Paths.Config, spec.Agent); err != nil {
		return launch, err
	}
	isOthers := false
	if o.server == nil {
		choice, err := chooseServer(e, o)
		if err != nil {
			return launch, err
		}
		launch.UsualServer = !o.claudeGiven && !e.flags.has("provider")
		o.server, isOthers = &choice, choice.server != e.config.UsualModelServer() && e.config.IsStored("FORGE_AGENT_MODEL")
	}
	if o.server.claude {
		isOthers = !strings.HasPrefix(launch.Model, "claude-")
	}
	// The usual model is one of the usual server's. It must not make a shell wait for that, nor be asked of another.
	if (isOthers || !launch.Program.NeedsModel) && !o.keepsModel && !e.flags.has("model") {
		launch.Model = ""
	}
	// Only a flag gives a shell a model.
	if launch.UsualServer && !launch.Program.NeedsModel && launch.Model == "" {
		return launch, nil
	}
	err = addModelServer(ctx, e, *o.server, &launch)
	return launch, err
}

// sessionLaunch is chooseAgent for `run` and `resume`. It adds a task or a terminal, and the user's own files.
func sessionLaunch(ctx context.Context, e *env, o launchOptions, spec model.Spec) (api.Launch, error) {
	launch, err := chooseAgent(ctx, e, o, spec)
	if err != nil {
		return launch, err
	}
	needsModel := launch.Program.NeedsModel
	switch {
	case o.taskGiven:
		if launch.Task, err = readTask(e.console.In, o.task); err != nil {
			return launch, err
		}
		launch.Piped = o.task != "-" && !o.detached && isPiped(e.console.In)
	case !o.detached:
		launch.Terminal = terminal.Describe(e.console)
	case needsModel || len(o.args) == 0:
		launch.Terminal = terminal.Assume(e.console)
	}
	if needsModel && launch.Terminal == nil && launch.Task == nil && len(o.args) == 0 {
		return launch, usageError(launch.Agent+" needs a terminal, and there is none",
			"Give it a task with -p, or start it with -d and attach later.")
	}
	launch.Budget = budgetOf(e.config.Settings, o.detached || launch.Terminal == nil)
	err = addOwnFiles(e.console, &launch)
	return launch, err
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

func readTask(stdin io.Reader, task string) (*string, error) {
	if task == "-" {
		read, err := io.ReadAll(io.LimitReader(stdin, maxTask+1))
		if err != nil {
			return nil, err
		}
		task = strings.TrimPrefix(string(read), "\ufeff")
	}
	switch {
	case len(task) > maxTask:
		return nil, usageError(fmt.Sprintf("the task is longer than %d MiB", maxTask/units.MiB),
			"Put it in a file of the repository, and name that in the task.")
	case !utf8.ValidString(task):
		return nil, usageError("the task is not UTF-8 text", "Save it as UTF-8.")
	case strings.TrimSpace(task) == "":
		return nil, usageError("the task is empty", "Give -p some text, or - with text on standard input.")
	}
	return &task, nil
}

// Package cli is the forge command.
//
// Each command has an options struct, a constructor that fills it from the command line, and a run function.
// A run function gets all else that it depends on in an env, and never sees cobra.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// Exit codes. `run` otherwise exits with its agent's.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitLimit       = 124
	exitHungUp      = 128 + int(syscall.SIGHUP)
	exitBrokenPipe  = 128 + int(syscall.SIGPIPE)
	exitNotStarted  = 125
	exitInterrupted = 128 + int(syscall.SIGINT)
	exitLost        = 128 + int(syscall.SIGKILL)
	exitStopped     = 128 + int(syscall.SIGTERM)
)

// aboutSession ends the help of a command that acts on one session.
const aboutSession = "\nSESSION is a name in `forge status --all`, or the start of one. " +
	"Left out, it is this repository's newest running session, or else its newest."

// exitError ends the program with a code. With no error inside, there is nothing more to say.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }
func (e *exitError) Unwrap() error { return e.err }

// misuse makes err a fault of the command line.
func misuse(err error) error { return &exitError{code: exitUsage, err: err} }

func usageError(cause, remedy string) error { return misuse(problem.New(cause, remedy)) }

// exitWith ends the program with a code, and no message.
func exitWith(code int) error {
	if code == 0 {
		return nil
	}
	return &exitError{code: code}
}

// Main runs forge with its arguments, not counting the program's name, and returns the exit code.
// The supervisor is this same program, run again with `serve`.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	l := &loader{console: &ui.Console{In: stdin, Out: stdout, Err: stderr}}
	root := newRootCommand(l)
	wellFormed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateFlagGroups(); err != nil {
			return err
		}
		wellFormed = true
		return l.readSettingFlags(cmd)
	}
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	l.console.Done()
	l.server.Close()
	exit, hasCode := errors.AsType[*exitError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled) && ctx.Err() != nil:
		return exitInterrupted
	case hasCode:
	case !wellFormed:
		exit = &exitError{exitUsage, problem.New(strings.TrimSpace(err.Error()), "See `"+cmd.CommandPath()+" --help`.")}
	default:
		exit = &exitError{exitFailure, err}
	}
	if exit.err != nil {
		reportError(l.console, exit.err)
	}
	return exit.code
}

// runE returns a command's RunE, which loads an env and calls run with the options as they are by then.
func runE[O any](l *loader, needs needs, o *O, run runFunc[O]) cobraFunc {
	return func(cmd *cobra.Command, _ []string) error {
		e, err := l.load(cmd.Context(), needs)
		if err != nil {
			return err
		}
		return run(cmd.Context(), e, *o)
	}
}

type runFunc[O any] = func(context.Context, *env, O) error

type cobraFunc = func(cmd *cobra.Command, args []string) error

func newRootCommand(l *loader) *cobra.Command {
	root := newRunCommand(l, "forge")
	root.Short = "Run a coding agent in a sealed sandbox, and get its work back as a PR"
	root.Long = root.Short + ".\nWith no command, forge starts a session in this repository, as `forge run` does. " +
		"`forge doctor` checks that it has what it needs."
	root.Version, root.SilenceErrors, root.SilenceUsage = version(), true, true
	root.SetFlagErrorFunc(blameCommand)
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.PersistentFlags().StringVar(&l.repoDir, "repo", ".", "the repository's `folder`")
	_ = root.MarkPersistentFlagDirname("repo")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Sessions:", newRunCommand(l, "run"), newInboxCommand(l), newStatusCommand(l), newAttachCommand(l), newShellCommand(l),
		newStopCommand(l), newResumeCommand(l), newLogsCommand(l), newCheckpointsCommand(l), newAllowCommand(l),
		newSendCommand(l), newCpCommand(l), newSyncCommand(l), newSetupCommand(l))
	group("Unattended work:", newIssueCommand(l), newAutoCommand(l), newCheckCommand(l), newEvalCommand(l))
	group("Review:", newListCommand(l), newOpenCommand(l), newReviewCommand(l), newDiffCommand(l),
		newPreviewCommand(l), newCheckoutCommand(l), newCloseCommand(l), newReopenCommand(l),
		newPromoteCommand(l, "promote", "Carry reviewed PRs and issues to GitHub, with your own gh login", ""),
		newPromoteCommand(l, "promote-pr", "Promote PRs only", model.PullRequest),
		newPromoteCommand(l, "promote-issue", "Promote issues only", model.Issue))
	group("Upkeep:", newConfigCommand(l), newModelsCommand(l), newDoctorCommand(l), newPruneCommand(l),
		newServeCommand(l), newDownCommand(l))
	return root
}

// Commands returns the tree of commands, for the references and the tests of the manual.
func Commands() *cobra.Command { return newRootCommand(&loader{console: &ui.Console{}}) }

// release is set by the linker in a package. Any other build has the version that Go takes from git.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, built := debug.ReadBuildInfo(); built && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Package cli is the forge command.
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

	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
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
const aboutSession = "\nSESSION is a name in `forge status --all`, or the start of one. Left out, it is this repository's newest running session, or else its newest."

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

// app is one run of the command.
type app struct {
	console *ui.Console
	repoDir string
	// parsed is set once the command line is known to be well formed.
	parsed bool
	// server is the link to FORGE_SERVER, once a command has needed it.
	server *control.Server
}

// Main runs forge with its arguments, not counting the program's name, and returns the exit code.
// The supervisor is this same program, run again with `serve`.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{console: &ui.Console{In: stdin, Out: stdout, Err: stderr}}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	a.console.Done()
	a.server.Close()
	exit, hasCode := errors.AsType[*exitError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled) && ctx.Err() != nil:
		return exitInterrupted
	case hasCode:
	case !a.parsed:
		exit = &exitError{code: exitUsage, err: problem.New(strings.TrimSpace(err.Error()), "See `"+cmd.CommandPath()+" --help`.")}
	default:
		exit = &exitError{code: exitFailure, err: err}
	}
	if exit.err != nil {
		a.report(exit.err)
	}
	return exit.code
}

func (a *app) report(err error) {
	failure := problem.From(err)
	a.console.Notice(strings.TrimSpace(failure.Cause + "\n" + failure.Remedy))
}

func (a *app) rootCommand() *cobra.Command {
	root := a.runCommand("forge [flags] [-- ARGS]")
	root.Short = "Run a coding agent in a sealed sandbox, and get its work back as a PR"
	root.Long = root.Short + ".\nWith no command, forge starts a session in this repository, as `forge run` does. `forge doctor` checks that it has what it needs."
	root.Version, root.SilenceErrors, root.SilenceUsage, root.SuggestionsMinimumDistance = version(), true, true, 2
	root.PersistentFlags().StringVar(&a.repoDir, "repo", ".", "the repository's `folder`")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateFlagGroups()
		a.parsed = err == nil
		return err
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Sessions:", []*cobra.Command{
			a.runCommand("run [flags] [-- ARGS]"), a.statusCommand(), a.attachCommand(), a.shellCommand(), a.stopCommand(), a.resumeCommand(), a.logsCommand(),
			a.checkpointsCommand(), a.allowCommand(), a.sendCommand(),
		}},
		{"Unattended work:", []*cobra.Command{a.autoCommand(), a.checkCommand()}},
		{"Review:", append([]*cobra.Command{a.listCommand(), a.openCommand(), a.reviewCommand(), a.checkoutCommand()}, a.promoteCommands()...)},
		{"Upkeep:", []*cobra.Command{a.configCommand(), a.modelsCommand(), a.doctorCommand(), a.pruneCommand(), a.serveCommand(), a.downCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	a.addCompletions(root)
	return root
}

// Commands returns the tree of commands, for the references and the tests of the manual.
func Commands() *cobra.Command { return (&app{console: &ui.Console{}}).rootCommand() }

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

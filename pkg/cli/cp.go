package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/guest/transfer"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

// maxNamed is how many files a message names, and maxAsked how many a question does.
const (
	maxNamed = 5
	maxAsked = 50
)

// place is one side of a copy.
type place struct {
	inSession     bool
	session, path string
}

// parsePlace reads [SESSION]:PATH or a local path. As for scp, a slash before the first colon makes it local.
func parsePlace(typed string) place {
	session, path, found := strings.Cut(typed, ":")
	if !found || strings.Contains(session, "/") {
		return place{path: typed}
	}
	return place{inSession: true, session: session, path: path}
}

type cpOptions struct {
	from, to place
	force    bool
}

func newCpCommand(l *loader) *cobra.Command {
	var o cpOptions
	cmd := &cobra.Command{
		Use:   "cp FROM TO",
		Short: "Copy a file or a folder into a running session, or out of one",
		Long: "Copy a file or a folder into a running session, or out of one.\n" +
			"One side is SESSION:PATH, where PATH starts at the checkout. If TO is a folder, the copy goes into it.\n" +
			"One copy has at most " + transfer.Limits + "." + aboutSession,
		Example:           "  forge cp calm-otter:dist .\n  forge cp ~/Downloads/trace.json :",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: places(l),
		PreRunE:           o.parse,
		RunE:              runE(l, needs{engine: true}, &o, runCp),
	}
	cmd.Flags().BoolVarP(&o.force, "force", "f", false, "overwrite files without asking")
	addListFlag(cmd, "allow-secret", "let in the file or folder at this `path`, though it looks like a secret")
	return cmd
}

func (o *cpOptions) parse(_ *cobra.Command, args []string) error {
	o.from, o.to = parsePlace(args[0]), parsePlace(args[1])
	switch {
	case args[0] == "" || args[1] == "":
		return usageError("a path is empty", "Write . for this folder.")
	case o.from.inSession && o.to.inSession:
		return usageError("both sides are in a session", "Copy to this machine first. Put ./ before a local name that has a colon.")
	case !o.from.inSession && !o.to.inSession:
		return usageError("neither side is in a session", "Write one as SESSION:PATH, or as :PATH for this repository's newest.")
	}
	return nil
}

// places completes a running session's name. Where none fits, the shell completes files.
func places(l *loader) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) > 1 || parsePlace(typed).inSession {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		if len(args) == 1 && parsePlace(args[0]).inSession {
			return nil, cobra.ShellCompDirectiveDefault
		}
		for _, session := range localSessions(cmd.Context(), l) {
			if session.Active() && strings.HasPrefix(session.Name, typed) {
				names = append(names, session.Name+":")
			}
		}
		if len(names) == 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return names, cobra.ShellCompDirectiveNoSpace
	}
}

func runCp(ctx context.Context, e *env, o cpOptions) error {
	run := copyIn
	if o.from.inSession {
		run = copyOut
	}
	err := run(ctx, e, o)
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	// The name of a file must not start a line of its own.
	failure := problem.From(err)
	return problem.New(ui.Line(failure.Cause), ui.Line(failure.Remedy))
}

func copyOut(ctx context.Context, e *env, o cpOptions) error {
	if err := workspace.RefuseLinkOut(ctx, o.to.path); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, w := io.Pipe()
	defer func() { _ = stream.Close() }()
	go func() {
		request := api.CopyOutRequest{Session: o.from.session, Path: o.from.path}
		_, err := control.Converse(ctx, e.link, api.CopyOut, request, nil, control.CopyTo(w))
		_ = w.CloseWithError(err)
	}()
	staged, err := transfer.Stage(stream, o.to.path, transfer.NameOf(o.from.path))
	if err != nil {
		return err
	}
	defer staged.Close()
	if len(staged.Replaces) > 0 && !o.force {
		if err := confirmOverwrite(ctx, e, "your", staged.Replaces); err != nil {
			return err
		}
	}
	if err := staged.Commit(); err != nil {
		return err
	}
	reportCopy(e, staged.Target, staged.Left)
	if obeyed := obeyedFiles(staged); len(obeyed) > 0 {
		e.console.Notice("your git, shell, editor or agent may obey these unasked, so read them first: " + ui.Line(ui.Some(obeyed, maxAsked)))
	}
	return nil
}

// obeyedFiles returns the hooks, automatic tasks and agents' settings in a copy.
func obeyedFiles(staged *transfer.Staged) (obeyed []string) {
	// The folders around a copy count too, as far as the repository that it lands in. That may itself be one of hooks.
	target := workspace.Resolved(staged.Target)
	top := cmp.Or(workspace.TopAround(target), "/")
	fromTop, _ := filepath.Rel(top, target)
	for _, name := range staged.Files {
		if path := filepath.Join(fromTop, name); inspect.IsObeyed(path) || inspect.IsObeyed(filepath.Join(filepath.Base(top), path)) {
			obeyed = append(obeyed, filepath.Join(staged.Target, name))
		}
	}
	return obeyed
}

func confirmOverwrite(ctx context.Context, e *env, whose string, files []string) error {
	overwrite := fmt.Sprintf("overwrite %s %s", whose, ui.Line(ui.Some(files, maxAsked)))
	if e.console.Interactive() {
		if yes, err := e.console.Confirm(ctx, "forge: "+overwrite+"?"); yes || err != nil {
			return err
		}
	}
	return problem.New("nothing was copied, because it would "+overwrite, "Name another place, or add --force.")
}

func reportCopy(e *env, target string, left []string) {
	e.console.Done()
	if len(left) > 0 {
		e.console.Notice("left out: " + ui.Line(ui.Some(left, maxNamed)))
	}
	e.console.Notice("copied to " + ui.Line(target))
}

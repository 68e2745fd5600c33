package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cli/go-gh/v2/pkg/browser"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"forge/pkg/api"
	"forge/pkg/sandbox/toolchain"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/text/usertext"
	"forge/pkg/workstation/preview"
)

type previewOptions struct {
	// pull is 0 for a session.
	pull    int64
	session string
	// command is for bash.
	command string
	port    uint16
	plain   bool
	egress  egressOptions
}

func newPreviewCommand(l *loader) *cobra.Command {
	var o previewOptions
	cmd := &cobra.Command{
		Use:   "preview [SESSION | N] [flags] [-- COMMAND]",
		Short: "Open a session's or a PR's running app, in a browser that reaches nothing else",
		Long: "Open a session's or a PR's running app, in a browser that reaches nothing else.\n" +
			"COMMAND starts the app, and ends with the preview. Without it, a session shows the port that listens.\n" +
			"N is a PR's number in `forge list`. It gets a fresh sandbox, which is as its session's unless you give flags." + aboutSession,
		Example:           "  forge preview\n  forge preview calm-otter --port 8000\n  forge preview 1 -- npm run dev",
		Args:              sessionThenArgs,
		ValidArgsFunction: firstOnly(sessionNames(l, api.SessionState.Active)),
		PreRunE:           o.take,
		RunE: func(cmd *cobra.Command, args []string) error {
			return runE(l, needs{engine: true, repository: o.pull != 0, sandbox: o.pull != 0}, &o, runPreview)(cmd, args)
		},
	}
	cmd.Flags().Uint16Var(&o.port, "port", 0, "the sandbox's `port` to open (default: the one that serves a page)")
	cmd.Flags().BoolVar(&o.plain, "plain", false, "use your own browser, in which the page can reach any site; recorded as a grant")
	addSandboxFlags(cmd)
	o.egress.addFlags(cmd)
	return cmd
}

func (o *previewOptions) take(cmd *cobra.Command, args []string) (err error) {
	target, words := splitAtDash(cmd, args)
	o.session, o.command = optional(target), shellCommand(words)
	o.pull, _ = parseNumber(target)
	if cmd.Flags().Changed("port") && (o.port == 0 || preview.IsDoor(o.port)) {
		return usageError(fmt.Sprintf("port %d cannot be previewed", o.port), "Give the port that your app listens on.")
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if o.pull == 0 && !slices.Contains([]string{"port", "plain", "repo"}, flag.Name) {
			err = usageError("--"+flag.Name+" is for the fresh sandbox of a PR, and a session has its own", "Leave it out, or give a PR's number.")
		}
	})
	return err
}

// shellCommand keeps several words as they are. A single one may be a whole line for the shell.
func shellCommand(words []string) string {
	if len(words) == 1 {
		return words[0]
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = usertext.ShellQuote(word)
	}
	if len(words) > 0 && strings.Contains(words[0], "=") {
		quoted = slices.Insert(quoted, 0, "env")
	}
	return strings.Join(quoted, " ")
}

func runPreview(ctx context.Context, e *env, o previewOptions) (err error) {
	var sealed preview.Browser
	if !o.plain {
		if sealed, err = preview.FindBrowser(e.config.PreviewBrowser); err != nil {
			return err
		}
	}
	request := api.PreviewRequest{Session: o.session, Plain: o.plain}
	if o.pull != 0 {
		if o.command == "" {
			if o.command, err = commandForPull(e, o.pull); err != nil {
				return err
			}
		}
		launch, release, err := launchOnPull(ctx, e, o.egress, o.pull)
		if err != nil {
			return err
		}
		defer release()
		request.Pull = &api.PullPreview{ID: o.pull, Launch: launch, Folder: e.repo.Name}
	}
	request.Command = o.command
	err = preview.Run(ctx, e.link, request, e.console.Say, func(ctx context.Context, sandbox *preview.Sandbox) error {
		port, err := previewPort(ctx, e, o, sandbox)
		e.console.Done()
		if err != nil {
			return err
		}
		if o.plain {
			return showPlain(ctx, e, sandbox, port)
		}
		link := fmt.Sprintf("http://localhost:%d/", port)
		e.console.Notice("opening " + link + " in a browser that reaches only the sandbox. Quit it, or press Ctrl-C, to end the preview")
		return sealed.Show(ctx, sandbox, link)
	})
	if exited, is := errors.AsType[preview.Exited](err); is {
		return problem.New(exited.Error(), "A preview lasts as long as its command, so give one that keeps serving.")
	}
	return err
}

func commandForPull(e *env, id int64) (string, error) {
	command := e.config.Preview
	if folder := e.repo.PathOf("."); command == "" {
		command = toolchain.DevCommand(e.repo.Root, folder)
		if command != "" && folder != "." {
			command = "cd ./" + usertext.ShellQuote(folder) + " && " + command
		}
	}
	if command == "" {
		return "", problem.New("forge does not know what starts this app",
			fmt.Sprintf("Give the command, as in `forge preview %d -- make serve`, or keep it in FORGE_PREVIEW.", id))
	}
	e.console.Notice("the app starts with `" + command + "`")
	return command, nil
}

func previewPort(ctx context.Context, e *env, o previewOptions, sandbox *preview.Sandbox) (uint16, error) {
	if o.command != "" {
		e.console.Progress("waiting for the command to listen")
		return sandbox.Await(ctx, o.port)
	}
	if o.port != 0 && sandbox.Listens(ctx, o.port) {
		return o.port, nil
	}
	ports, err := sandbox.Ports(ctx)
	if err != nil {
		return 0, err
	}
	list := ui.Some(strings.Fields(strings.Trim(fmt.Sprint(ports), "[]")), 8)
	switch {
	case len(ports) == 0:
		return 0, errNoServer(e, o)
	case o.port != 0:
		return 0, problem.New(fmt.Sprintf("nothing in the sandbox listens on port %d", o.port), "Give one that listens: "+list+".")
	case len(ports) == 1:
		return ports[0], nil
	}
	e.console.Notice("ports " + list + " listen; --port chooses one")
	port, _ := sandbox.Choose(ctx, ports)
	return port, nil
}

func errNoServer(e *env, o previewOptions) error {
	command := e.config.Preview
	if command != "" {
		command = usertext.ShellQuote(command)
	} else if e.repo != nil {
		command = toolchain.DevCommand(e.repo.Root, e.repo.PathOf("."))
	}
	line := strings.TrimSpace("forge preview "+o.session) + " -- " + cmp.Or(command, "COMMAND")
	return problem.New("no program in the sandbox listens on a port", "Ask the agent to start the app, or start it with `"+line+"`.")
}

func showPlain(ctx context.Context, e *env, sandbox *preview.Sandbox, port uint16) error {
	// The same number suits a page that has its port written in it, but the review page keeps its own.
	local := int(port)
	if local < 1024 || local == e.config.Port {
		local = 0
	}
	link, server, err := sandbox.ServePlain(port, local)
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	e.console.Notice(fmt.Sprintf("serving port %d to your own browser, in which the page can reach any site. Ctrl-C ends the preview", port))
	warnOfSafari(e, link, "Open the link in another browser")
	if err := e.console.Print(link + "\n"); err != nil {
		return err
	}
	// A browser that was not running yet can keep its launcher waiting.
	go func() { _ = browser.New("", nil, nil).Browse(link) }()
	<-ctx.Done()
	return ctx.Err()
}

// Package gh is the `gh` command inside a sandbox. It takes the arguments that agents give to GitHub's CLI,
// and acts on the forge through the door. It enforces nothing: the gateway does.
package gh

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"forge/pkg/model"
)

// exitCode is an error that sets the exit code, and prints nothing.
type exitCode int

const (
	exitFailure exitCode = 1
	exitPending exitCode = 8
)

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// call is one run of a command.
type call struct {
	command
	kind  model.ItemKind
	flags *pflag.FlagSet
	repo  string
	// attachments are the values of --attach.
	attachments []string
	// export is nil for a command that has no --json.
	export   *exporter
	stdin    io.Reader
	out, err *printer
}

// Run runs gh with args, and returns its exit code.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &call{stdin: stdin, out: newPrinter(stdout), err: newPrinter(stderr)}
	err := c.run(args)
	if code, ended := errors.AsType[exitCode](err); ended {
		return int(code)
	}
	if err = errors.Join(err, c.out.failure); err != nil {
		c.err.linef("%s", err)
		return int(exitFailure)
	}
	return 0
}

func (c *call) run(args []string) error {
	words, rest := splitCommand(args)
	wantsHelp := slices.Contains(rest, "--help") || slices.Contains(rest, "-h")
	if len(words) > 0 && words[0] == "help" {
		words, _ = splitCommand(args[slices.Index(args, "help")+1:])
		rest, wantsHelp = []string{"--help"}, true
	}
	if slices.Equal(words, []string{"version"}) || slices.Equal(args, []string{"--version"}) {
		c.out.linef("gh version %s (forge's own, with a part of that version's commands)", followedVersion)
		return nil
	}
	var found bool
	c.command, found = lookUp(words)
	if found {
		return c.perform(rest)
	}
	if (len(words) == 0 || (len(words) == 1 && isGroup(words[0]))) && (wantsHelp || len(rest) == 0) {
		c.out.linef("%s", overview())
		return nil
	}
	return unavailable(words, rest)
}

// splitCommand takes the command's name out of args. -R may come before it, or between its two words.
func splitCommand(args []string) (words, rest []string) {
	for len(args) > 0 && len(words) < 2 {
		taken := 1
		switch arg := args[0]; {
		case !strings.HasPrefix(arg, "-"):
			words, args = append(words, arg), args[1:]
			continue
		case arg == "-R" || arg == "--repo":
			taken = min(2, len(args))
		case !strings.HasPrefix(arg, "-R") && !strings.HasPrefix(arg, "--repo="):
			return words, append(rest, args...)
		}
		rest, args = append(rest, args[:taken]...), args[taken:]
	}
	return words, append(rest, args...)
}

func (c *call) perform(args []string) error {
	act := c.declare()
	err := c.parse(args)
	if err == nil && c.export != nil {
		err = c.export.validate()
	}
	switch {
	case errors.Is(err, pflag.ErrHelp):
		c.out.linef("%s", c.help())
		return nil
	case err != nil:
		return err
	}
	return act()
}

package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"

	"forge/pkg/git"
)

var skippedLine = regexp.MustCompile(`(?m)^(?:warning: could not open directory '((?s:.+?))': (.+)|Ignoring path (.+))$`)

// Walk is Records for a command that reads the worktree. It returns the folders that git was not allowed to open.
func Walk(ctx context.Context, repo git.Runner, visit func(string) error, args ...string) (closed []string, err error) {
	splitter := &splitter{visit: visit}
	closed, err = runSkipping(ctx, repo, nil, splitter, args...)
	return closed, cmp.Or(splitter.err, err)
}

// runSkipping returns the paths that git passed over. It exits with 0 all the same, and names them only on stderr.
func runSkipping(ctx context.Context, repo git.Runner, stdin io.Reader, stdout io.Writer, args ...string) (skipped []string, err error) {
	var stderr strings.Builder
	cmd := repo.With("LC_ALL=C").Command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return nil, &git.Error{Subcommand: args[0], ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	if err != nil {
		return nil, fmt.Errorf("git %s: %w", args[0], errors.Join(ctx.Err(), err))
	}
	for _, line := range skippedLine.FindAllStringSubmatch(stderr.String(), -1) {
		// A folder that has just been deleted or replaced holds nothing to lose.
		if line[2] != "No such file or directory" && line[2] != "Not a directory" {
			skipped = append(skipped, line[1]+line[3])
		}
	}
	return skipped, nil
}

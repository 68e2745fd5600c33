// Package git runs the real git program with hooks and background writes off.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"forge/pkg/text/problem"
)

// Runner runs git in one directory.
type Runner struct {
	Dir string
	// Env is added to this process's environment.
	Env []string
}

// Error is a git command that ran and failed.
type Error struct {
	Subcommand string
	ExitCode   int
	Stderr     string
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s exited with %d", e.Subcommand, e.ExitCode)
	}
	return fmt.Sprintf("git %s: %s", e.Subcommand, e.Stderr)
}

// Exited reports whether err is git exiting with code, which is how many commands answer "no".
func Exited(err error, code int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.ExitCode == code
}

// With returns a runner that also sets env.
func (r Runner) With(env ...string) Runner {
	return Runner{Dir: r.Dir, Env: slices.Concat(r.Env, env)}
}

// Command prepares git with args, for callers that stream.
func (r Runner) Command(ctx context.Context, args ...string) *exec.Cmd {
	quiet := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(quiet, args)...) // #nosec G204 -- always git, and never through a shell
	cmd.Dir = r.Dir
	// Optional locks let a read rewrite the index; replace refs show one object in place of another.
	cmd.Env = slices.Concat(ambientEnv(), []string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1"}, r.Env)
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// Stream runs git between stdin and stdout. Either may be nil.
func (r Runner) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	_, err := r.Warnings(ctx, stdin, stdout, args...)
	return err
}

// Warnings is Stream that also returns what git, having succeeded, has printed on standard error.
func (r Runner) Warnings(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := r.Command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	err := cmd.Run()
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case err == nil:
		return stderr.String(), nil
	case exited && ctx.Err() == nil:
		return "", &Error{subcommand(args), exit.ExitCode(), strings.TrimSpace(stderr.String())}
	case errors.Is(err, exec.ErrNotFound):
		return "", problem.Wrap(err, "cannot run git", "Install git, or add its folder to your PATH.")
	}
	return "", fmt.Errorf("git %s: %w", subcommand(args), errors.Join(ctx.Err(), err))
}

// Feed runs git on stdin and returns its output without the final newline.
func (r Runner) Feed(ctx context.Context, stdin string, args ...string) (string, error) {
	var stdout strings.Builder
	err := r.Stream(ctx, strings.NewReader(stdin), &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// Output runs git and returns its output without the final newline.
func (r Runner) Output(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, "", args...)
}

// Run runs git for its effect.
func (r Runner) Run(ctx context.Context, args ...string) error {
	return r.Stream(ctx, nil, nil, args...)
}

// Lines splits output into its lines. Empty output has none.
func Lines(output string) []string {
	if output == "" {
		return nil
	}
	return strings.Split(output, "\n")
}

// ambientEnv leaves out what a calling hook or alias sets to point git at its own repository.
func ambientEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		switch name {
		case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_NAMESPACE":
			return true
		}
		return false
	})
}

func subcommand(args []string) string {
	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	return args[0]
}

// WriteFile writes one of git's own files, and makes its folder if need be.
func WriteFile(gitDir, name, content string) error {
	path := filepath.Join(gitDir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o600))
}

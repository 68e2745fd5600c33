package inspect

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"forge/pkg/git"
	"forge/pkg/text/problem"
)

// isolated keeps the user's configuration, attributes and language out of git's answers.
func isolated(repo git.Runner) git.Runner {
	return repo.With(
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_PARAMETERS=",
		"GIT_ATTR_NOSYSTEM=1", "GIT_DIFF_OPTS=", "LC_ALL=C",
		"GIT_CONFIG_COUNT=2",
		// Git reads a default attributes file even when no configuration names one.
		"GIT_CONFIG_KEY_0=core.attributesFile", "GIT_CONFIG_VALUE_0="+os.DevNull,
		"GIT_CONFIG_KEY_1=core.quotePath", "GIT_CONFIG_VALUE_1=false",
	)
}

// stream gives git's output to read, which may take as long as it likes, as a pager does.
func stream(ctx context.Context, repo git.Runner, stdin io.Reader, read func(*bufio.Reader) error, args ...string) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var stderr bytes.Buffer
	cmd := isolated(repo).Command(running, args...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("git %s: %w", args[0], err)
	}
	readErr := read(bufio.NewReaderSize(stdout, 64<<10))
	if readErr != nil {
		stop()
	}
	err = cmd.Wait()
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case exited && (readErr == nil || exit.ExitCode() > 0):
		return &git.Error{Subcommand: args[0], ExitCode: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	case readErr != nil:
		return readErr
	}
	return err
}

// field reads one value, which must end in a NUL.
func field(r *bufio.Reader) (string, error) {
	value, err := r.ReadString(0)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return strings.TrimSuffix(value, "\x00"), err
}

// objects reads any number of objects through one git process.
type objects struct {
	requests io.Writer
	replies  *bufio.Reader
}

func withObjects(ctx context.Context, repo git.Runner, use func(objects) error) error {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _, _ = stdin.Close(), requests.Close() }()
	return stream(ctx, repo, stdin, func(replies *bufio.Reader) error {
		return errors.Join(use(objects{requests, replies}), requests.Close())
	}, "cat-file", "--batch")
}

// read gives an object's content to use, which must read all of it.
func (o objects) read(kind, id string, use func(io.Reader) error) error {
	if _, err := io.WriteString(o.requests, id+"\n"); err != nil {
		return err
	}
	header, err := o.replies.ReadString('\n')
	if err != nil {
		return fmt.Errorf("reading %s %s: %w", kind, id, err)
	}
	digits, found := strings.CutPrefix(strings.TrimSpace(header), id+" "+kind+" ")
	size, err := strconv.ParseInt(digits, 10, 64)
	if !found || err != nil {
		return problem.New(fmt.Sprintf("cannot inspect %s %s: it is missing or is not a %s", kind, id, kind),
			"Run the command again. If it fails the same way, ask the agent to push the branch afresh.")
	}
	if err := use(io.LimitReader(o.replies, size)); err != nil {
		return err
	}
	// The newline after the content proves that it was not cut short.
	if _, err := o.replies.Discard(1); err != nil {
		return fmt.Errorf("reading %s %s: %w", kind, id, io.ErrUnexpectedEOF)
	}
	return nil
}

// commit returns a commit as stored. Git's own formats re-encode it, and stop at a NUL.
func (o objects) commit(id string) (header, message string, err error) {
	var raw strings.Builder
	err = o.read("commit", id, func(r io.Reader) error {
		_, err := io.Copy(&raw, r)
		return err
	})
	header, message, _ = strings.Cut(raw.String(), "\n\n")
	return header, message, err
}

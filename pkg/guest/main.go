//go:build linux

// Package guest is the program inside forge's containers: PID 1, the far end of the tunnel, and `gh`.
// It is a convenience and never a guard. The agent can replace it, so the supervisor enforces every rule.
package guest

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"

	"forge/pkg/guest/gh"
)

// Main runs the guest with a process's arguments and streams, and returns its exit code.
func Main(args []string, stdin io.ReadCloser, stdout, stderr io.Writer) int {
	if filepath.Base(args[0]) == "gh" {
		return gh.Run(args[1:], stdin, stdout, stderr)
	}
	// It only passes bytes on. On one thread, handing them between goroutines wakes no other core.
	runtime.GOMAXPROCS(1)
	code, err := run(args, stdin, stdout)
	if err != nil {
		_, _ = fmt.Fprintln(stderr, err)
		return 1
	}
	return code
}

func run(args []string, stdin io.ReadCloser, stdout io.Writer) (int, error) {
	switch {
	case len(args) > 2 && args[1] == "init":
		return runInit(args[2:])
	case len(args) > 3 && args[1] == "attend":
		return attend(args[2], args[3:])
	case len(args) == 2 && args[1] == "message-hook":
		return 0, messageHook(stdin, stdout)
	case len(args) == 2 && args[1] == "push-hook":
		return 0, pushHook(stdin, stdout)
	case len(args) == 2 && args[1] == "serve":
		return 0, serve()
	case len(args) == 2 && args[1] == "bridge":
		return 0, bridge()
	case len(args) == 3 && args[1] == "forward":
		return 0, forward(args[2], stdin, stdout)
	case len(args) > 2 && args[1] == "pod":
		return 0, inPod(args[2], args[3:], stdout)
	}
	return 0, errors.New("usage: forge-guest init COMMAND... | attend PLAN COMMAND... | message-hook | push-hook | serve | bridge | forward ADDRESS | pod COMMAND")
}

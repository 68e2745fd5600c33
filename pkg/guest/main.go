//go:build linux

// Package guest is the program inside forge's containers: PID 1, the far end of the tunnel, and `gh`.
// It is a convenience and never a guard. The agent can replace it, so the supervisor enforces every rule.
package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"forge/pkg/api/guestapi"
	"forge/pkg/guest/gh"
	"forge/pkg/guest/lfsfilter"
	"forge/pkg/guest/sidecar"
)

// Main runs the guest with a process's arguments and streams, and returns its exit code.
func Main(args []string, stdin io.ReadCloser, stdout, stderr io.Writer) int {
	if filepath.Base(args[0]) == "gh" {
		return gh.Run(args[1:], stdin, stdout, stderr)
	}
	if len(args) > 1 && args[1] == "services" {
		return services.Command(context.Background(), args[2:], stdin, stdout, stderr)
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
	case len(args) == 3 && args[1] == lfsfilter.Command:
		return 0, lfsfilter.Serve(context.Background(), args[2], stdin, stdout)
	case len(args) == 2 && args[1] == "serve":
		return 0, serve()
	case len(args) == 3 && args[1] == "sidecar":
		return 0, serveSidecar(args[2])
	case len(args) == 2 && args[1] == "adapt-image":
		return 0, sidecar.Adapt("/")
	case len(args) == 2 && args[1] == "mounts":
		return 0, printMounts(stdout)
	case len(args) == 2 && args[1] == "bridge":
		return 0, bridge()
	case len(args) == 3 && args[1] == "forward":
		return 0, forward(args[2], stdin, stdout)
	case len(args) > 2 && args[1] == "pod":
		return 0, inPod(args[2], args[3:], stdout)
	}
	return 0, errors.New("usage: forge-guest init COMMAND... | attend PLAN COMMAND... | message-hook | push-hook | lfs-filter URL | serve | services | sidecar NAME | adapt-image | mounts | bridge | forward ADDRESS | pod COMMAND")
}

// runInit is PID 1. It runs one child, reaps every orphan, and exits when the child does.
// It is a process of its own because reaping any child would race with os/exec's waits.
func runInit(args []string) (int, error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	child := exec.Command(args[0], args[1:]...) //nolint:gosec // running it is the job
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	if err := child.Start(); err != nil {
		return 0, err
	}
	go func() {
		for received := range signals {
			_ = child.Process.Signal(received)
		}
	}()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return 0, err
		}
		if pid == child.Process.Pid {
			return guestapi.ExitCode(status), nil
		}
	}
}

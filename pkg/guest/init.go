//go:build linux

package guest

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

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
			return exitCode(status), nil
		}
	}
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

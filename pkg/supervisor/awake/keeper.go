package awake

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// linger bridges the gap between two pieces of work, in which a machine that has long been idle would sleep at once.
const linger = 10 * time.Second

// Inhibitors returns the commands that keep this machine from sleeping when idle. Each runs the command that follows it.
func Inhibitors() [][]string {
	_, err := os.Stat("/run/systemd/system")
	return inhibitorsOf(runtime.GOOS, err == nil, os.Getenv("DBUS_SESSION_BUS_ADDRESS") != "")
}

func inhibitorsOf(system string, hasSystemd, hasDesktop bool) (commands [][]string) {
	const why = "jobs are running"
	if system == "darwin" {
		return [][]string{{"caffeinate", "-i"}}
	}
	if hasSystemd {
		commands = append(commands, []string{"systemd-inhibit", "--what=idle:sleep", "--who=forge", "--why=" + why})
	}
	// Before version 257, systemd lets a user's desktop pass over that same user's lock.
	if hasDesktop {
		commands = append(commands, []string{"gnome-session-inhibit", "--inhibit", "suspend", "--app-id", "forge", "--reason", why})
	}
	return commands
}

// Keeper runs Inhibitors while anyone holds it. One that is missing or refused costs only the wakefulness.
type Keeper struct {
	Inhibitors [][]string
	Log        *slog.Logger

	mu      sync.Mutex
	holders int
	// inputs lead to the inhibitors. Each ends with its input, so not even a crash leaves one behind.
	inputs []io.Closer
}

// Hold keeps the machine awake until shortly after release is called.
func (k *Keeper) Hold() (release func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.holders++; k.holders == 1 {
		for _, command := range k.Inhibitors {
			if err := k.start(command); err != nil && !errors.Is(err, exec.ErrNotFound) {
				k.Log.Warn("cannot keep the machine awake", "program", command[0], "error", err)
			}
		}
	}
	return func() { time.AfterFunc(linger, k.release) }
}

func (k *Keeper) start(command []string) error {
	cmd := exec.Command(command[0], command[1:]...) //nolint:gosec // forge's own list
	var said bytes.Buffer
	cmd.Args, cmd.Stderr = append(cmd.Args, "cat"), &said
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	k.inputs = append(k.inputs, input)
	go func() {
		if err := cmd.Wait(); err != nil {
			k.Log.Warn("cannot keep the machine awake", "program", command[0], "error", err, "output", said.String())
		}
	}()
	return nil
}

func (k *Keeper) release() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.holders--; k.holders > 0 {
		return
	}
	for _, input := range k.inputs {
		_ = input.Close()
	}
	k.inputs = nil
}

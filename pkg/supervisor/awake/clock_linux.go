package awake

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// uptimeClock is the one that Go's timers use. It stands still during a suspend.
const uptimeClock = unix.CLOCK_MONOTONIC

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

package awake

import "golang.org/x/sys/unix"

// uptimeClock is mach_absolute_time, which Go's timers use. CLOCK_MONOTONIC would go on during sleep here.
const uptimeClock = unix.CLOCK_UPTIME_RAW

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

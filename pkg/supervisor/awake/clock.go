// Package awake keeps the machine from sleeping, and measures time without its sleep.
//
// Go's timers, and the difference of two readings of time.Now, leave out sleep on both Linux and macOS.
// A time that has been stored does not, so a Mark stands in for one.
package awake

import (
	"time"

	"golang.org/x/sys/unix"
)

// Mark is a moment from which any process of this machine can measure.
type Mark struct {
	At time.Time `json:"at"`
	// Uptime is how long the machine had been awake since the start that Boot names. Boot is empty if either is unknown.
	Uptime time.Duration `json:"uptime"`
	Boot   string        `json:"boot"`
}

// Now returns the present moment.
func Now() Mark {
	now := Mark{At: time.Now().Round(0)}
	var uptime unix.Timespec
	if unix.ClockGettime(uptimeClock, &uptime) == nil {
		now.Uptime, now.Boot = time.Duration(uptime.Nano()), bootID()
	}
	return now
}

// Sub returns how long the machine was awake since an earlier mark. Across a reboot, it has only the calendar to go by.
func (m Mark) Sub(earlier Mark) time.Duration {
	if m.Boot != "" && m.Boot == earlier.Boot {
		return m.Uptime - earlier.Uptime
	}
	return max(0, m.At.Sub(earlier.At))
}

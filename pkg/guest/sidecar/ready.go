//go:build linux

package sidecar

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"forge/pkg/api/sleep"
)

const (
	// An open port costs nothing to look for. A health check is a process, or several.
	portInterval   = 10 * time.Millisecond
	healthInterval = 200 * time.Millisecond
	// healthTimeout is for one try, which may hang on a server that is only half up.
	healthTimeout = 30 * time.Second
	// settleTime is how long a doubtful port must be open to count, or else half of the service's time.
	settleTime = 20 * time.Second
)

// await returns nothing once the service is ready, or else what it did instead. ctx ends with the service.
func (r *run) await(ctx context.Context) string {
	limit := time.Duration(r.Seconds) * time.Second
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	lacks := "it has not exited"
	for !r.Completes && waiting.Err() == nil {
		now, interval := r.lacks(waiting)
		if now == "" {
			return r.publish()
		}
		// A health check that the deadline has cut short says nothing.
		if waiting.Err() == nil {
			lacks = now
		}
		sleep.For(waiting, interval)
	}
	if <-waiting.Done(); ctx.Err() == nil {
		return fmt.Sprintf("was not ready after %s: %s", limit, lacks)
	}
	// One that nobody can ask whether it is ready may be a job that is done.
	if <-r.ended; r.isDone() {
		return ""
	}
	return r.ending
}

// isDone reports whether a service that has ended was a job, and did it.
func (r *run) isDone() bool { return r.code == 0 && (r.Completes || len(r.Ports) == 0) }

// listens reports whether the service has opened its ports. Three cases are doubtful, and count only once they have lasted:
// a port that may be a temporary server's, one that the image does not name, and only some of those that the Compose file names.
func (r *run) listens() bool {
	isWanted := func(port uint16) bool { return slices.Contains(r.Listens, port) }
	all, meant := r.container.Serving(r.first)
	// A health check knows better than the other ports do.
	isShut := func(port uint16) bool { return !slices.Contains(meant, port) }
	lacksSome := len(r.Ports) > 0 && len(r.Health) == 0 && slices.ContainsFunc(r.Listens, isShut)
	if slices.ContainsFunc(meant, isWanted) && !lacksSome {
		return true
	}
	isDoubtful := slices.ContainsFunc(all, isWanted) || len(r.Ports) == 0 && len(meant) > 0
	if !isDoubtful || r.doubted.IsZero() {
		r.doubted = time.Now()
	}
	return time.Since(r.doubted) >= min(settleTime, time.Duration(r.Seconds)*time.Second/2)
}

// lacks says what keeps the service from being ready, and when to look again.
func (r *run) lacks(ctx context.Context) (string, time.Duration) {
	// A database's health check can pass on the private server that runs its init scripts, which opens no port.
	if len(r.Listens) > 0 && !r.listens() {
		return "it does not listen on port " + strings.ReplaceAll(strings.Trim(fmt.Sprint(r.Listens), "[]"), " ", " or "), portInterval
	}
	if len(r.Health) == 0 {
		return "", 0
	}
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	var printed tail
	check := r.command(ctx, r.Health)
	check.Stdout, check.Stderr = &printed, &printed
	if err := check.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Sprintf("its health check fails with %v %.200s", err, strings.Join(strings.Fields(string(printed.bytes())), " ")), healthInterval
	}
	return "", 0
}

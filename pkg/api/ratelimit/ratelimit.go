// Package ratelimit reads how long a server has asked to be left alone.
package ratelimit

import (
	"net/http"
	"strconv"
	"time"
)

// RetryAfter reads the header of that name. now serves only if the reply has no date of its own.
func RetryAfter(header http.Header, now time.Time) (wait time.Duration, stated bool) {
	asked := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(asked, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if deadline, err := http.ParseTime(asked); err == nil {
		return until(deadline, header, now), true
	}
	return 0, false
}

// GitHub also reads the end of an allowance that is used up. It returns at least a second, or 0 if the headers do not say.
func GitHub(header http.Header, now time.Time) time.Duration {
	if wait, stated := RetryAfter(header, now); stated {
		return max(wait, time.Second)
	}
	if reset, err := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && header.Get("X-Ratelimit-Remaining") == "0" {
		return max(until(time.Unix(reset, 0), header, now), time.Second)
	}
	return 0
}

// until goes by the server's clock, on which a deadline is given. This machine's may be wrong.
func until(deadline time.Time, header http.Header, now time.Time) time.Duration {
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return deadline.Sub(now)
}

package ratelimit

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var serversNow = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func date(after time.Duration) []string {
	return []string{serversNow.Add(after).Format(http.TimeFormat)}
}

func TestAWaitIsTheSameHoweverWrongThisClockIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := rapid.Int64Range(1, 1<<20).Draw(t, "seconds")
		wait, now := time.Duration(seconds)*time.Second, serversNow.Add(time.Duration(rapid.Int64Range(-48, 48).Draw(t, "hours ahead"))*time.Hour)
		for _, header := range []http.Header{
			{"Retry-After": {strconv.FormatInt(seconds, 10)}},
			{"Date": date(0), "Retry-After": date(wait)},
			{"Date": date(0), "X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {strconv.FormatInt(serversNow.Unix()+seconds, 10)}},
		} {
			if got := GitHub(header, now); got != wait {
				t.Fatalf("%v gives %v, want %v", header, got, wait)
			}
		}
	})
}

func TestHeadersThatSayLittle(t *testing.T) {
	for _, c := range []struct {
		header http.Header
		want   time.Duration
	}{
		{http.Header{}, 0},
		{http.Header{"Retry-After": {"soon"}}, 0},
		{http.Header{"X-Ratelimit-Remaining": {"1"}, "X-Ratelimit-Reset": {"9999999999"}}, 0},
		{http.Header{"Retry-After": {"0"}}, time.Second},
		{http.Header{"Retry-After": date(-time.Hour)}, time.Second},
		{http.Header{"Retry-After": date(time.Hour)}, time.Hour},
	} {
		if got := GitHub(c.header, serversNow); got != c.want {
			t.Errorf("%v gives %v, want %v", c.header, got, c.want)
		}
	}
}

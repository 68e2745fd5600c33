package events

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestALoopRunsOnceForAnyNumberOfChangesToItsOwnTopics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stream Stream
		var rounds atomic.Int64
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for range stream.Changes(ctx, Session("a"), Jobs()) {
				rounds.Add(1)
				time.Sleep(time.Second)
			}
		}()
		after := func(want int64, topics ...Topic) {
			t.Helper()
			for _, topic := range topics {
				stream.Publish(topic)
			}
			time.Sleep(time.Minute)
			if got := rounds.Load(); got != want {
				t.Errorf("after %v the body has run %d times, want %d", topics, got, want)
			}
		}
		synctest.Wait()
		after(2, Session("a"), Session("a"), Jobs()) // These come while the body runs.
		after(2, Session("b"), Log("a"))
		after(3, Jobs())
		cancel()
		synctest.Wait()
		if len(stream.receivers) > 0 {
			t.Error("a loop that has ended is still told of changes")
		}
	})
}

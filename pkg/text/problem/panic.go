package problem

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync"
)

// Guard runs work, and turns a panic into an error. The trace goes to standard error, which is the supervisor's log.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic", "cause", cause, "trace", string(debug.Stack()))
			err = New(fmt.Sprint("forge has a bug: ", cause), "Please report it, with the trace that is in supervisor.log.")
		}
	}()
	return work()
}

// GuardHTTP logs the trace of a panic in handler, for a server that keeps no other log. The request's connection is cut.
func GuardHTTP(handler http.Handler) http.Handler {
	var logged sync.Once // A sandbox that finds a panic must not fill the disk with traces.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			cause := recover()
			if cause == nil {
				return
			}
			if err, _ := cause.(error); !errors.Is(err, http.ErrAbortHandler) {
				logged.Do(func() { slog.Error("panic", "cause", cause, "trace", string(debug.Stack())) })
			}
			panic(http.ErrAbortHandler)
		}()
		handler.ServeHTTP(w, r)
	})
}

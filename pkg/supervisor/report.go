package supervisor

import (
	"context"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"syscall"
)

// reportOnSignal logs what every goroutine is doing at each SIGUSR1, for the report of a hang or a leak.
func (s *supervisor) reportOnSignal(ctx context.Context) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	defer signal.Stop(signals)
	for {
		select {
		case <-signals:
			var stacks strings.Builder
			goroutines := pprof.Lookup("goroutine")
			_ = goroutines.WriteTo(&stacks, 1)
			s.log.Info("goroutines", "count", goroutines.Count(), "stacks", stacks.String())
		case <-ctx.Done():
			return
		}
	}
}

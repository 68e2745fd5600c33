package e2e

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"
)

// BenchmarkScale measures a repository's first session and its second, on a forge that is running.
func BenchmarkScale(b *testing.B) {
	for _, size := range []struct{ files, megabytes int }{{1, 0}, {5000, 0}, {50000, 0}, {1, 20}, {1, 200}} {
		b.Run(fmt.Sprintf("files=%d/MB=%d", size.files, size.megabytes), func(b *testing.B) {
			var first, again time.Duration
			var peak float64
			for range b.N {
				// Each size has its own supervisor, because a peak never falls.
				own := newInstall(b)
				warming := own.inRepository(b)
				warming.agent("true").exits(0)
				u := own.inFolder(b, "bulk")
				u.commitBulk(size.files, size.megabytes)
				stop := u.serveUntilMeasured()
				warming.agent("true").exits(0)
				// The first wait runs a session, which must not be in the repository that is timed.
				warming.atRest()
				first += u.timeToAgent()
				again += u.atRest().timeToAgent()
				peak = max(peak, stop())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(first.Seconds()/float64(b.N), "s-first")
			b.ReportMetric(again.Seconds()/float64(b.N), "s-again")
			b.ReportMetric(peak, "supervisor-MiB")
		})
	}
}

// serveUntilMeasured replaces the supervisor with one that has built nothing. stop ends it, and returns its peak memory in MiB.
func (u *user) serveUntilMeasured() (stop func() float64) {
	u.Helper()
	u.forge("down").exits(0)
	serve := u.command(program, "serve")
	must(u, serve.Start())
	u.sh(`until [ -S "$FORGE_HOME/run/forge.sock" ]; do sleep 0.02; done`)
	return func() float64 {
		u.forge("down").exits(0)
		must(u, serve.Wait())
		peak := float64(serve.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
		if runtime.GOOS == "darwin" {
			peak /= 1024 // It counts bytes, where Linux counts KiB.
		}
		return peak
	}
}

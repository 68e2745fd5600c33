package e2e

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkScale measures a repository's first three sessions, on a forge that is running. It needs Linux's /proc.
// The user has come from another repository, so the second gets an empty spare, and the third one that holds theirs.
func BenchmarkScale(b *testing.B) {
	table := &figures{b: b}
	defer table.print()
	for _, size := range []struct{ files, megabytes int }{{1, 0}, {5000, 0}, {50000, 0}, {1, 20}, {1, 200}} {
		// Each size has a supervisor of its own that has built nothing, because a peak never falls.
		own := newInstall(b)
		warming := own.inRepository(b)
		warming.agent("true").exits(0)
		u := own.inFolder(b, "bulk")
		u.commitBulk(size.files, size.megabytes)
		u.forge("down").exits(0)
		warming.agent("true").exits(0)
		// The first wait runs a session, which must not be in the repository that is timed.
		warming.atRest()
		first := u.timeToAgent()
		second := u.atRest().timeToAgent()
		time.Sleep(second) // While the forge packs, the spare looks at rest.
		third := u.atRest().timeToAgent()
		peak := number(u.sh(fmt.Sprintf(`awk '/^VmHWM/ { print $2 }' /proc/%d/status`, u.supervisorPID()))) / 1024
		u.forge("down").exits(0)
		table.add(fmt.Sprintf("%d files and %d MB", size.files, size.megabytes),
			fmt.Sprintf("%5.2f s, %.2f s, %.2f s, in at most %.0f MiB", first.Seconds(), second.Seconds(), third.Seconds(), peak), "", true)
	}
}

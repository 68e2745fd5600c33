package backup

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/model"
)

const (
	busySize = small + 100_000
	slack    = 20_000
)

var makeBusy = fmt.Sprintf("head -c %d /dev/urandom > busy", busySize)

const changeBusy = "head -c 29 /dev/urandom | dd of=busy conv=notrunc status=none"

func TestABusyFileCostsWhatChanged(t *testing.T) {
	s := newScene(t)
	s.begins("one")
	s.checkpoints("one", makeBusy)
	s.flush()
	first := s.sh("ls backup/*/repositories/*/sessions/*/*.pack")
	var last string
	for range 4 {
		last = s.checkpoints("one", changeBusy)
		s.flush()
	}
	s.sizeIs("after five checkpoints", busySize, busySize+slack)
	s.sh("test -e " + first) // Nor was it written again.

	s.losesVolume()
	s.restore()
	equal(s, "the file", s.sh(`git -C "$forge" show `+last+":busy | md5sum"), s.sh("md5sum < agent/busy"))
}

func TestTheBackupShrinks(t *testing.T) {
	s := newScene(t)
	s.begins("one")
	s.checkpoints("one", makeBusy)
	s.flush()
	s.checkpoints("one", "rm busy; echo small > small")
	s.flush()
	s.sizeIs("once a large file is in no kept checkpoint", 1, slack)

	for range 4 {
		s.checkpoints("one", makeBusy)
		s.flush()
	}
	s.sizeIs("with a file that is rewritten", busySize, 3*busySize+slack)
	s.must(s.amend("one", func(record *model.Session) { record.State = model.Exited }))
	s.Saved(t.Context(), "one")
	s.flush()
	s.sizeIs("once the session has ended", busySize, busySize+slack)

	s.must(s.store.ForgetSession("one"))
	s.Saved(t.Context(), "one")
	s.sizeIs("once it is pruned", 1, slack)
}

func TestASessionWithNoRecordKeepsItsBackupWhileTheForgeHasItsWork(t *testing.T) {
	s := newScene(t)
	s.begins("one")
	s.checkpoints("one", makeBusy)
	s.flush()
	s.must(s.store.ForgetSession("one"))
	s.restart()
	s.flush()
	s.sizeIs("with its checkpoint in the forge", busySize, busySize+slack)
	s.sh(`cd "$forge"; git for-each-ref --format='delete %(refname)' refs/forge | git update-ref --stdin`)
	s.restart()
	s.flush()
	s.sizeIs("without it", 1, slack)
}

func TestTheUsersLaterCommitsAreLeftOut(t *testing.T) {
	s := newScene(t)
	s.begins("one")
	s.sh(`cd user; ` + makeBusy + `; git add .; git commit -qm Third; git push -q "$forge" main; git -C ../agent fetch -q`)
	s.begins("two")
	s.proposes("one", 1) // It has moved onto the user's new commit.
	s.flush()
	s.sizeIs("after a rebase", 1, slack)
	before := s.refs()
	s.losesVolume()
	s.restore()
	equal(s, "the refs", s.refs(), before)
}

func TestACopyThatIsCutShortLeavesTheLastOne(t *testing.T) {
	s := newScene(t)
	s.begins("one")
	old := s.checkpoints("one", makeBusy)
	s.flush()
	next := s.checkpoints("one", changeBusy)
	s.sh("cp -a volume volume.kept; cp -a backup backup.kept")
	for commands := 0; ; commands += stride(1) {
		s.sh("rm -rf volume backup; cp -a volume.kept volume; cp -a backup.kept backup")
		s.restart()
		s.commandsLeft = commands
		if s.Flush(t.Context()) == nil {
			equal(s, "whether anything was cut short", commands > 5, true)
			return
		}
		equal(s, "whether the failure is known", s.Failure() != nil, true)
		s.losesVolume()
		report := s.restore()
		if refs := s.refs(); len(report.Waiting) > 0 || (!strings.Contains(refs, old) && !strings.Contains(refs, next)) {
			t.Fatalf("after %d commands: %+v, with the refs\n%s", commands, report, refs)
		}
		s.must(s.amend("one", func(record *model.Session) { record.Checkpoint.Commit = next }))
	}
}

func TestPacksStayWithinAFewTimesTheWork(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var packs []int64
		var peak int64
		for range 60 {
			size := rapid.Int64Range(1, 50*small).Draw(t, "size")
			if extends(packs, size, peak) {
				packs, peak = append(packs, rapid.Int64Range(1, size).Draw(t, "changed")), max(peak, size)
			} else {
				packs, peak = []int64{size}, size
			}
			var total int64
			for _, pack := range packs {
				total += pack
			}
			if total > 5*size+4 || len(packs) > maxPacks {
				t.Fatalf("work of %d bytes has the packs %v", size, packs)
			}
		}
	})
}

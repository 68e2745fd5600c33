package session

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"forge/pkg/model"
)

func TestThinningKeepsTheNewestThePinnedAndOneOfEachDay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gaps := []time.Duration{15 * time.Second, 15 * time.Second, 15 * time.Second, 4 * time.Minute, 50 * time.Minute}
		count := rapid.IntRange(1, 600).Draw(t, "count")
		pinned := []string{strconv.Itoa(rapid.IntRange(0, count-1).Draw(t, "pinned"))}
		var all, history []model.Checkpoint
		at := time.Unix(1_800_000_000, 0)
		for i := range count {
			at = at.Add(rapid.SampledFrom(gaps).Draw(t, "gap"))
			entry := model.Checkpoint{Saved: model.Saved{Commit: strconv.Itoa(i)}, At: at}
			all, history = append(all, entry), thinned(append(history, entry), pinned)
		}
		days := map[time.Time]bool{}
		for i, entry := range all {
			day := entry.At.Truncate(24 * time.Hour)
			if (!days[day] || i >= count-keepNewest || entry.Commit == pinned[0]) && !slices.Contains(history, entry) {
				t.Fatalf("checkpoint %d of %d is gone", i, count)
			}
			days[day] = true
		}
		if most := keepNewest + 13 + 25 + len(days) + len(pinned); len(history) > most {
			t.Fatalf("%d are kept, want at most %d", len(history), most)
		}
	})
}

func TestResumingAtACheckpointKeepsTheLaterOne(t *testing.T) {
	record := model.Session{
		Workspace: model.WorkspaceRemoved, Checkpoint: model.Saved{Commit: "later", Loose: true}, Dropped: []model.Dropped{{Commit: "earlier"}},
	}
	from, err := rewound(record, "earlier")
	if err != nil || from.Checkpoint.Commit != "earlier" || len(from.Dropped) != 1 || from.Dropped[0].Commit != "later" {
		t.Fatalf("%+v, %v", from, err)
	}
	if record.Dropped[0].Commit != "earlier" {
		t.Fatal("the record that a failed resume goes back to has changed")
	}
	record.Workspace = model.WorkspaceUnsaved
	if _, err := rewound(record, "earlier"); err == nil {
		t.Fatal("a workspace that is not saved would be replaced")
	}
}

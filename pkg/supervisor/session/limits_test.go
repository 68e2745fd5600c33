package session

import (
	"encoding/json"
	"testing"
	"time"

	"forge/pkg/supervisor/awake"
)

func TestALaterSupervisorCountsTheTimeUsedWithoutSleep(t *testing.T) {
	runAt := time.Now()
	after := func(calendar, uptime time.Duration) awake.Mark {
		return awake.Mark{At: runAt.Round(0).Add(calendar), Uptime: time.Hour + uptime, Boot: "one"}
	}
	var stored awake.Mark
	encoded, _ := json.Marshal(startOf(runAt, awake.Mark{}, after(time.Second, time.Second)))
	if err := json.Unmarshal(encoded, &stored); err != nil {
		t.Fatal(err)
	}
	morning := after(9*time.Hour, 10*time.Minute)
	for want, start := range map[time.Duration]awake.Mark{
		10 * time.Minute: startOf(runAt, stored, morning),
		// An earlier release left no mark, and a resume does not go by the mark of the run before it.
		9 * time.Hour: startOf(runAt, awake.Mark{}, morning),
		time.Minute:   startOf(morning.At.Add(-time.Minute), stored, morning),
	} {
		if got := morning.Sub(start); got != want {
			t.Errorf("%s are used, want %s", got, want)
		}
	}
}

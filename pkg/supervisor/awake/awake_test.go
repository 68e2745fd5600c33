package awake

import (
	"encoding/json"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestOnlyTimeAwakeCounts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		start := Mark{At: time.Unix(1e9, 0), Uptime: time.Duration(random.Int64N(1e15)), Boot: "first"}
		now, awake := start, time.Duration(0)
		for range random.IntN(6) {
			// The machine works, and then sleeps or has its clock set either way.
			worked := time.Duration(random.Int64N(1e13))
			awake, now.Uptime = awake+worked, now.Uptime+worked
			now.At = now.At.Add(worked + time.Duration(random.Int64N(1e14)-1e13))
		}
		if got := now.Sub(start); got != awake {
			t.Fatalf("from %+v to %+v is %s, want %s", start, now, got, awake)
		}
		now.Boot = "second"
		if got := now.Sub(start); got != max(0, now.At.Sub(start.At)) {
			t.Fatalf("across a reboot, from %+v to %+v is %s", start, now, got)
		}
	}
}

func TestAStoredMarkGoesByThisMachinesUptime(t *testing.T) {
	before := Now()
	before.At = before.At.Add(-24 * time.Hour)
	encoded, _ := json.Marshal(before)
	var stored Mark
	if err := json.Unmarshal(encoded, &stored); err != nil {
		t.Fatal(err)
	}
	if passed := Now().Sub(stored); passed < 0 || passed >= 24*time.Hour {
		t.Errorf("a day's sleep after %s counts as %s", encoded, passed)
	}
}

func TestEachSystemGetsItsOwnInhibitors(t *testing.T) {
	for want, commands := range map[string][][]string{
		"caffeinate":                            inhibitorsOf("darwin", false, true),
		"systemd-inhibit":                       inhibitorsOf("linux", true, false),
		"systemd-inhibit gnome-session-inhibit": inhibitorsOf("linux", true, true),
		"":                                      inhibitorsOf("linux", false, false),
	} {
		var programs []string
		for _, command := range commands {
			programs = append(programs, command[0])
		}
		if got := strings.Join(programs, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOneInhibitorRunsUntilTheLastHolderLetsGo(t *testing.T) {
	// The stand-in's lock is a pipe, which ends when no process has it.
	lock := filepath.Join(t.TempDir(), "lock")
	if err := syscall.Mkfifo(lock, 0o600); err != nil {
		t.Fatal(err)
	}
	keeper := Keeper{Log: slog.New(slog.DiscardHandler), Inhibitors: [][]string{
		{"no-such-inhibitor"}, {"false"}, {"sh", "-c", `exec >"$0"; echo held; exec "$@"`, lock},
	}}
	for range 2 {
		keeper.Hold()
		keeper.Hold()
		held, err := os.Open(lock)
		if err != nil {
			t.Fatal(err)
		}
		keeper.release()
		if _, err := io.WriteString(keeper.inputs[len(keeper.inputs)-1].(io.Writer), "still\n"); err != nil {
			t.Errorf("with one holder left: %v", err)
		}
		keeper.release()
		if got, err := io.ReadAll(held); string(got) != "held\nstill\n" || err != nil {
			t.Errorf("the inhibitors wrote %q, %v", got, err)
		}
		_ = held.Close()
	}
}

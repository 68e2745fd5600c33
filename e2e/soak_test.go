package e2e

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"
)

// holdings is what the supervisor keeps while nothing runs.
type holdings struct {
	containers, volumes, goroutines, descriptors, keys int
	mebibytes                                          float64
}

var soakTimings = []struct {
	what string
	take func(*user) time.Duration
}{
	{"start", func(u *user) time.Duration { return u.timeToAgent() }},
	{"start after a new commit", func(u *user) time.Duration {
		u.sh("date +%s%N >> part1/file1.txt; git commit -qam Edit")
		return u.timeToAgent()
	}},
	{"start plus exit", func(u *user) time.Duration { return u.timed(program, "run", "--agent", "shell", "--", "true") }},
	{"forge status", func(u *user) time.Duration { return u.timed(program, "status") }},
}

// BenchmarkSoak runs 500 sessions, which end in every way, and compares the install before and after.
func BenchmarkSoak(b *testing.B) {
	const waves, wave = 50, 10
	u, table := withHundredFiles(b), &figures{b: b}
	defer table.print()
	image := u.docker("inspect", "--format", "{{.Config.Image}}", u.spare())
	// A ratio to the floor leaves out a machine that has itself become slower.
	timings := func() []float64 {
		var floors []time.Duration
		times := make([][]time.Duration, len(soakTimings))
		for range 15 {
			floors = append(floors, u.atRest().timed("docker", "run", "--rm", "--network", "none", image, "true"))
			for i, timing := range soakTimings {
				times[i] = append(times[i], timing.take(u.atRest()))
			}
		}
		var ratios []float64
		for _, taken := range times {
			ratios = append(ratios, median(taken)/median(floors))
		}
		return ratios
	}
	// The first wave makes what is made once.
	worked := u.mixedWave()
	ratiosBefore := timings()
	before := u.holdings()
	for range waves - 1 {
		worked += u.mixedWave()
	}
	after := u.holdings()
	ratios := timings()

	table.add("sessions that ended as they should", fmt.Sprintf("%d of %d, with %d PRs", worked, waves*wave, len(u.items())), "all", worked == waves*wave)
	for _, held := range []struct {
		what          string
		before, after int
	}{
		{"containers, with the spare", before.containers, after.containers}, {"volumes, with the spare's", before.volumes, after.volumes},
		{"goroutines", before.goroutines, after.goroutines}, {"descriptors", before.descriptors, after.descriptors}, {"keyrings", before.keys, after.keys},
	} {
		table.add(held.what, fmt.Sprintf("%d, then %d", held.before, held.after), "no more", held.after <= held.before)
	}
	table.add("supervisor memory", fmt.Sprintf("%.0f, then %.0f MiB", before.mebibytes, after.mebibytes), "60 MiB", after.mebibytes <= 60)
	for i, timing := range soakTimings {
		table.add(timing.what, fmt.Sprintf("%.2f, then %.2f x the floor", ratiosBefore[i], ratios[i]), "within a quarter", ratios[i] <= 1.25*ratiosBefore[i])
	}
}

// mixedWave runs ten sessions, and returns how many of them ended as they should.
func (u *user) mixedWave() (worked int) {
	u.Helper()
	detached := []string{u.agent("echo unsaved > notes.txt; sleep 3600", "-d").exits(0).out(), u.agent("sleep 3600", "-d").exits(0).out()}
	worked = u.atOnce(4, proposeChange) + u.atOnce(2, pushChange) + u.atOnce(1, "echo unpushed > notes.txt")
	if u.agent("exit 3").code == 3 {
		worked++
	}
	for _, name := range detached {
		if u.forge("stop", name).code == 0 {
			worked++
		}
	}
	return worked
}

// holdings waits until idle connections have timed out.
func (u *user) holdings() holdings {
	u.Helper()
	u.atRest()
	time.Sleep(70 * time.Second)
	pid := u.supervisorPID()
	must(u, syscall.Kill(pid, syscall.SIGUSR1))
	time.Sleep(time.Second)
	goroutines := int(number(u.sh(`sed -n 's/.*msg=goroutines count=//p' "$FORGE_HOME/supervisor.log" | tail -1`)))
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	must(u, err)
	if goroutines == 0 {
		u.Fatal("the supervisor did not count its goroutines")
	}
	containers, volumes := u.onEngine(u.installLabel())
	return holdings{
		containers: len(containers), volumes: len(volumes), goroutines: goroutines, descriptors: len(descriptors),
		keys: int(number(u.sh(`find "$FORGE_HOME/keys" -maxdepth 1 -type f | wc -l`))), mebibytes: u.supervisorMiB(),
	}
}

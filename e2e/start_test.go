package e2e

import (
	"bufio"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// BenchmarkWarmStart times forge in turn with the floor, on a clone of this project, and reports medians.
// Start runs from the command to the agent's first output, and exit from the agent's last input to the prompt.
func BenchmarkWarmStart(b *testing.B) {
	const rounds = 21
	u := newInstall(b).inFolder(b, "forge")
	project, err := filepath.Abs("..")
	must(b, err)
	u.run("git", "-c", "safe.directory=*", "clone", "--quiet", project, ".").exits(0)
	name := u.idle()
	image := u.docker("inspect", "--format", "{{.Config.Image}}", u.session(name).Container)
	u.forge("stop", name).exits(0)

	var floors, starts, exits, afterCommits []time.Duration
	for range rounds {
		began := time.Now()
		u.docker("run", "--rm", "--network", "none", image, "true")
		floors = append(floors, time.Since(began))
		start, exit := u.timeSession()
		starts, exits = append(starts, start), append(exits, exit)
		u.sh("date +%s%N > edited.txt; git add .; git commit -qm Edit")
		start, _ = u.timeSession()
		afterCommits = append(afterCommits, start)
	}
	floor := median(floors)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(floor*1000, "floor-ms")
	for label, times := range map[string][]time.Duration{"start": starts, "exit": exits, "start-after-commit": afterCommits} {
		b.ReportMetric(median(times)*1000, label+"-ms")
		b.ReportMetric(median(times)/floor, label+"/floor")
	}
	if median(starts) > 2*floor || median(exits) > floor {
		b.Errorf("the start takes %.2f s and the exit %.2f s; the most is twice and once the floor of %.2f s", median(starts), median(exits), floor)
	}
}

func (u *user) timeSession() (start, exit time.Duration) {
	u.Helper()
	cmd := u.command(program, "--agent", "shell", "--", "sh", "-c", "echo first; read line")
	input, err := cmd.StdinPipe()
	must(u, err)
	output, err := cmd.StdoutPipe()
	must(u, err)
	began := time.Now()
	must(u, cmd.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	start, began = time.Since(began), time.Now()
	must(u, err)
	_, err = input.Write([]byte("\n"))
	must(u, err)
	must(u, cmd.Wait())
	exit = time.Since(began)
	// The sandbox is removed after the command returns, which must not slow whatever is timed next.
	last := u.sessions()
	eventually(u, "the sandbox is removed", func() bool {
		return u.docker("volume", "ls", "-q", "--filter", "label=forge.name=s-"+last[len(last)-1].Name) == ""
	})
	return start, exit
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

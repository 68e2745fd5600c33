package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// pushChange is the work of a session under load.
const pushChange = `[ "$(git ls-files | wc -l)" -ge 100 ]; git branch --show-current > mine.txt; git add .; git commit -qm Change; git push -q`

// BenchmarkLoad prints the table of docs/performance.md on load and memory.
func BenchmarkLoad(b *testing.B) {
	u, table := withHundredFiles(b), &figures{b: b}
	defer table.print()
	u.measureCrowds(table)
	u.measureTunnel(table)
	u.measureMemory(table)
	u.measureColdStart(table)
}

// measureCrowds counts a session only if its branch has arrived in the forge.
func (u *user) measureCrowds(table *figures) {
	branches := func() int {
		return int(number(u.agent("git ls-remote --heads origin 'agent/*' | wc -l").exits(0).out()))
	}
	crowd := func(waves, size int) (worked int, seconds float64) {
		before := branches()
		u.atRest()
		began := time.Now()
		for range waves {
			worked += u.atOnce(size, pushChange)
		}
		seconds = time.Since(began).Seconds()
		return min(worked, branches()-before), seconds
	}
	worked, seconds := crowd(10, 10)
	table.add("sessions that commit and push, in tens", fmt.Sprintf("%d of 100, in %.0f s", worked, seconds), "100", worked == 100)
	worked, seconds = crowd(1, 32)
	table.add("  32 at once", fmt.Sprintf("%d of 32, in %.0f s", worked, seconds), "32, in 30 s", worked == 32 && seconds <= 30)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// measureTunnel has curl in a sandbox reach a server here through a grant, which is the whole way of any download or push.
func (u *user) measureTunnel(table *figures) {
	const size = 1_000_000_000
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = io.CopyN(w, zeros{}, size)
		} else {
			received, _ := io.Copy(io.Discard, r.Body)
			_, _ = fmt.Fprint(w, received)
		}
	}))
	defer server.Close()
	address := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	for _, way := range [][2]string{
		{"into the sandbox", `curl -sf -o /dev/null -w '%%{size_download} %%{time_total}' %[1]s`},
		{"out of the sandbox", `truncate -s %[2]d ../bulk; curl -sf -H Expect: -T ../bulk -w ' %%{time_total}' %[1]s; rm ../bulk`},
	} {
		var rates []time.Duration
		for range 3 {
			var bytes, seconds float64
			_, err := fmt.Sscan(u.atRest().agent(fmt.Sprintf(way[1], address, size), "--allow", address).exits(0).out(), &bytes, &seconds)
			must(u, err)
			equal(u, "the bytes that went "+way[0], bytes, size)
			rates = append(rates, time.Duration(seconds*float64(time.Second)))
		}
		rate := size / 1e6 / median(rates)
		table.add("1 GB through the tunnel, "+way[0], fmt.Sprintf("%.0f MB/s", rate), "100 MB/s", rate >= 100)
	}
}

// measureMemory is that of a supervisor which has done all the rest.
func (u *user) measureMemory(table *figures) {
	const sessions = 20
	u.agent(proposeChange).exits(0)
	u.atRest()
	time.Sleep(10 * time.Second)
	idle := u.supervisorMiB()
	table.add("supervisor memory, idle", fmt.Sprintf("%.0f MiB", idle), "60 MiB", idle <= 60)
	for range sessions {
		u.agent(pushChange+"; sleep 3600", "-d").exits(0)
	}
	time.Sleep(20 * time.Second) // Each makes a checkpoint.
	each := (u.supervisorMiB() - idle) / sessions
	table.add("  more for each of 20 running sessions", fmt.Sprintf("%.1f MiB", each), "5 MiB", each <= 5)
}

// measureColdStart is what a user meets after half an hour away, when the supervisor and the forge have stopped.
func (u *user) measureColdStart(table *figures) {
	var times []time.Duration
	for range 5 {
		u.forge("down").exits(0)
		times = append(times, u.timeToAgent())
	}
	table.add("command to first instruction, with nothing running", fmt.Sprintf("%4.0f ms", median(times)*1000), "", true)
}

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"
)

// withHundredFiles returns the user of a new install, in the repository that the start is measured on. Its forge is running.
func withHundredFiles(b *testing.B) *user {
	b.Helper()
	u := newInstall(b).inFolder(b, "project")
	u.sh(`git init -q; for i in $(seq 100); do mkdir -p "part$((i % 10))"; seq "$i" "$((i + 1000))" > "part$((i % 10))/file$i.txt"; done
		git add .; git commit -qm 'First commit'`)
	u.agent("true").exits(0)
	return u
}

func (u *user) supervisorPID() int {
	u.Helper()
	pid, err := strconv.Atoi(u.sh(`sed -n 's/.*msg=listening .*pid=//p' "$FORGE_HOME/supervisor.log" | tail -1`))
	must(u, err)
	return pid
}

// onEngine returns the names of the containers and of the volumes that have a label, but for the forge's.
func (u *user) onEngine(label string) (containers, volumes []string) {
	u.Helper()
	list := func(args ...string) []string {
		return slices.DeleteFunc(strings.Fields(u.docker(append(args, "--filter", label)...)), func(name string) bool { return strings.HasSuffix(name, "-gitea") })
	}
	return list("ps", "-a", "--format", "{{.Names}}"), list("volume", "ls", "-q")
}

// installLabel returns the filter for all that the install has on the engine. The first call runs a session to learn it.
func (u *user) installLabel() string {
	u.Helper()
	if u.install.label == "" {
		name := u.agent("sleep 3600", "-d", "--name", "labelled").exits(0).out()
		u.install.label = "label=forge.install=" + u.installID(name)
		u.forge("stop", name).exits(0)
	}
	return u.install.label
}

// spare waits until the install's only sandbox is one that is ready and unused, and returns its container's name.
func (u *user) spare() (name string) {
	u.Helper()
	label := u.installLabel()
	eventually(u, "only a spare sandbox is left", func() bool {
		containers, volumes := u.onEngine(label)
		if len(containers) != 1 || !slices.Equal(containers, volumes) {
			return false
		}
		name = containers[0]
		unused := u.run("docker", "exec", name, "sh", "-c", "! ls -d ~/*/.git").code == 0
		return unused && strings.Contains(u.run("docker", "top", name).stdout, "bridge")
	})
	return name
}

// atRest waits for what forge does after the prompt has returned, so that it slows nothing that is timed next, the floor least of all.
func (u *user) atRest() *user {
	u.Helper()
	spare := u.spare()
	eventually(u, "the spare has the repository", func() bool {
		time.Sleep(200 * time.Millisecond)
		return !strings.Contains(u.docker("top", spare), "git ")
	})
	// The engine would otherwise wait for the disk to take the spare's files.
	u.sh("sync")
	time.Sleep(100 * time.Millisecond)
	return u
}

// timeToAgent is the time from the command to the output of the agent's first instruction.
func (u *user) timeToAgent(flags ...string) time.Duration {
	u.Helper()
	return u.timeToOutput(slices.Concat(flags, []string{"--agent", "shell", "--", "echo", "started"})...)
}

// timeToOutput is the time until a command of forge's prints "started".
func (u *user) timeToOutput(args ...string) time.Duration {
	u.Helper()
	cmd := u.command(program, args...)
	output, err := cmd.StdoutPipe()
	must(u, err)
	began := time.Now()
	must(u, cmd.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	taken := time.Since(began)
	must(u, cmd.Wait())
	equal(u, "the agent's output", line, "started\n")
	return taken
}

// timed is how long a command takes, which must succeed.
func (u *user) timed(name string, args ...string) time.Duration {
	u.Helper()
	began := time.Now()
	u.run(name, args...).exits(0)
	return time.Since(began)
}

// atOnce runs a script as the agent of so many sessions, and returns how many succeeded.
func (u *user) atOnce(sessions int, script string) (succeeded int) {
	results := make([]result, sessions)
	var running sync.WaitGroup
	for i := range results {
		running.Go(func() { results[i] = u.agent(script) })
	}
	running.Wait()
	for _, ended := range results {
		if ended.code == 0 {
			succeeded++
		} else {
			u.Logf("a session exited with %d: %s", ended.code, ended.stderr)
		}
	}
	return succeeded
}

// supervisorMiB is the supervisor's resident memory, with the pages of its program.
func (u *user) supervisorMiB() float64 {
	u.Helper()
	return number(u.sh(fmt.Sprintf("ps -o rss= -p %d", u.supervisorPID()))) / 1024
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

// figures is a benchmark's table. A figure that misses its aim fails the benchmark.
type figures struct {
	b    *testing.B
	rows []string
}

func (f *figures) add(what, measured, aim string, holds bool) {
	if !holds {
		aim += "  MISSED"
		f.b.Fail()
	}
	f.rows = append(f.rows, what+"\t"+measured+"\t"+aim)
}

func (f *figures) print() {
	f.b.ReportMetric(0, "ns/op")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintf(table, "\n\tMeasured\tAim\n%s\n\n", strings.Join(f.rows, "\n"))
	must(f.b, table.Flush())
}

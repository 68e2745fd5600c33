package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// cost is what some processes hold, and the CPU that they and their ended children have used.
type cost struct{ mebibytes, seconds, descriptors, threads float64 }

// BenchmarkSetUpCapacity gives what one more idle session costs. The engine is its own, so that other work on the machine is not counted.
func BenchmarkSetUpCapacity(b *testing.B) {
	const sessions, idle = 20, time.Minute
	for _, runtime := range []string{"runc", "runsc"} {
		b.Run(runtime, func(b *testing.B) {
			u := onOwnEngine(b, "gvisor").inRepository(b).with("FORGE_OCI_RUNTIME="+runtime, noSpare)
			u.idle() // This builds the images, and starts the forge.
			u.forge("down").exits(0)
			u.idle()
			u.inside("", "true").exits(0)
			supervisor := strconv.Itoa(u.supervisorPID())
			disk := func() float64 {
				return number(u.sh(`du -skcx "$FORGE_HOME" "$(docker info --format '{{.DockerRootDir}}')"/{volumes,containers} | tail -n 1`))
			}
			before, diskBefore := costs(supervisor), disk()
			for range sessions {
				u.agent("sleep 3600", "-d").exits(0)
			}
			started := costs(supervisor)
			time.Sleep(idle)
			after := costs(supervisor)

			b.ReportMetric(0, "ns/op")
			b.ReportMetric((disk()-diskBefore)/sessions, "disk-KiB")
			table := fmt.Sprintf("%-10s %8s %8s %12s %12s %11s %7s\n", "", "base MiB", "MiB", "CPU s/start", "CPU s/minute", "descriptors", "threads")
			for _, part := range []string{"sandbox", "shim", "engine", "supervisor", "forge"} {
				was, then, is := before[part], started[part], after[part]
				table += fmt.Sprintf("%-10s %8.0f %8.2f %12.3f %12.3f %11.1f %7.1f\n", part, was.mebibytes, (is.mebibytes-was.mebibytes)/sessions,
					(then.seconds-was.seconds)/sessions, (is.seconds-then.seconds)/(sessions+1)/idle.Minutes(), (is.descriptors-was.descriptors)/sessions, (is.threads-was.threads)/sessions)
			}
			b.Log("for each session:\n" + table)
		})
	}
}

// costs adds up the supervisor and all that the rig's engine runs. Memory is PSS, which divides a shared page among its users.
func costs(supervisor string) map[string]cost {
	stats := map[string][]string{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		if stat, err := os.ReadFile(file); err == nil {
			before, after, _ := strings.Cut(string(stat), ") ")
			pid, name, _ := strings.Cut(before, " (")
			// With these two in front, the fields have the numbers of proc(5), less one.
			stats[pid] = append([]string{pid, name}, strings.Fields(after)...)
		}
	}
	parts := map[string]cost{}
	for pid, stat := range stats {
		part := partOf(pid, stats)
		if pid == supervisor {
			part = "supervisor"
		}
		if part == "" {
			continue
		}
		memory, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
		_, pss, _ := strings.Cut(string(memory), "\nPss:")
		open, _ := os.ReadDir("/proc/" + pid + "/fd")
		sum := parts[part]
		parts[part] = cost{
			sum.mebibytes + number(pss)/1024, sum.seconds + (number(stat[13])+number(stat[14])+number(stat[15])+number(stat[16]))/100,
			sum.descriptors + float64(len(open)), sum.threads + number(stat[19]),
		}
	}
	return parts
}

// partOf goes by a process's ancestors. It returns nothing for one that this benchmark did not start.
func partOf(pid string, stats map[string][]string) string {
	var names []string
	for ; pid != strconv.Itoa(os.Getpid()); pid = stats[pid][3] {
		if stats[pid] == nil {
			return ""
		}
		names = append(names, stats[pid][1])
	}
	switch line := strings.Join(names, " "); {
	case !strings.Contains(line, "unshare"):
		return ""
	case strings.Contains(line, "gitea"):
		return "forge"
	case strings.HasPrefix(line, "containerd-shim"):
		return "shim"
	case strings.Contains(line, "containerd-shim"):
		return "sandbox"
	}
	return "engine"
}

// number reads the first word of text, or gives 0.
func number(text string) (n float64) {
	_, _ = fmt.Sscan(text, &n)
	return n
}

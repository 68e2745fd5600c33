package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"forge/e2e/internal/scripted"
)

// timing is a row of a table of times. Its aim, most, is a multiple of the first row, or 0.
type timing struct {
	what string
	most float64
	take func() time.Duration
}

// compare takes the timings in turn, each with forge at rest, and adds their medians to the table.
func (u *user) compare(table *figures, rounds int, timings ...timing) {
	times := make([][]time.Duration, len(timings))
	for range rounds {
		for i, step := range timings {
			u.atRest()
			times[i] = append(times[i], step.take())
		}
	}
	for i, step := range timings {
		ratio, aim := median(times[i])/median(times[0]), ""
		if step.most > 0 {
			aim = fmt.Sprintf("%g x", step.most)
		}
		table.add(step.what, fmt.Sprintf("%4.0f ms  %.2f x", median(times[i])*1000, ratio), aim, step.most == 0 || ratio <= step.most)
	}
}

func (u *user) spareImage() string {
	return u.docker("inspect", "--format", "{{.Config.Image}}", u.spare())
}

func (u *user) floor() timing {
	image := u.spareImage()
	return timing{what: "the floor", take: func() time.Duration { return u.timed("docker", "run", "--rm", "--network", "none", image, "true") }}
}

// startAfter times a start that follows a script of the user's.
func (u *user) startAfter(script string) func() time.Duration {
	return func() time.Duration {
		u.sh(script)
		return u.timeToAgent()
	}
}

// resumeOfWork times the resume of a session that has a commit that is pushed, one that is not, and a new file.
func (u *user) resumeOfWork() func() time.Duration {
	u.agent(pushChange+"; git commit -qm More --allow-empty; echo draft > draft.txt", "--name", "resumed").exits(0)
	return func() time.Duration {
		return u.timeToOutput("resume", "resumed", "--", "sh", "-c", "test -f draft.txt && echo started")
	}
}

// BenchmarkStart prints the first table of docs/performance.md.
func BenchmarkStart(b *testing.B) {
	u, table, named := withHundredFiles(b), &figures{b: b}, 0
	defer table.print()
	resume := u.resumeOfWork()
	startAndExit := func() time.Duration { return u.timed(program, "run", "--agent", "shell", "--", "true") }
	floor := u.floor()
	u.compare(table, 21, floor,
		// The goal is 0.2. docs/performance.md has the profile of what stands in its way.
		timing{"command to the agent's first instruction", 0.35, u.startAfter("")},
		timing{"  with --name", 0.5, func() time.Duration {
			named++
			return u.timeToAgent("--name", fmt.Sprint("named-", named))
		}},
		timing{"resume", 0.75, resume},
		timing{"start plus exit", 1.5, startAndExit},
		timing{"  each of five, with no pause between", 0, func() (sum time.Duration) {
			for range 5 {
				sum += startAndExit()
			}
			return sum / 5
		}},
		timing{"forge status", 0.1, func() time.Duration { return u.timed(program, "status") }})
	u.compare(table, 11, floor,
		timing{"a start after a new commit", 1, u.startAfter("git add .; date +%s%N >> part1/file1.txt; git commit -qam Edit")},
		timing{"  with uncommitted edits", 1, u.startAfter("echo edit >> part2/file2.txt; date +%s%N > new.txt")},
		timing{"  with both", 1, u.startAfter("git commit -qam Edit; echo edit >> part3/file3.txt")},
		timing{"resume, after those commits", 0, resume})
}

// BenchmarkStartLarge has 20,000 files of 5,000 bytes of text, which git cannot make much smaller.
func BenchmarkStartLarge(b *testing.B) {
	u, table := newInstall(b).inFolder(b, "large"), &figures{b: b}
	defer table.print()
	u.sh(`git init -q; for i in $(seq 200); do mkdir part$i; head -c 375000 /dev/urandom | base64 -w 99 | head -c 500000 | split -b 5000 -d - part$i/file; done
		git add .; git -c gc.auto=0 commit -qm 'First commit'; git gc -q; sleep 1; git status -s`)
	equal(b, "the files", u.agent("git ls-files | wc -l").exits(0).out(), "20000")
	u.compare(table, 7, u.floor(),
		timing{"a later start, 20,000 files and 100 MB", 1.5, u.startAfter("")},
		timing{"  after a new commit", 0, u.startAfter("date +%s%N >> part1/file01; git commit -qam Edit")},
		timing{"  resume", 0, u.resumeOfWork()},
		timing{"  with no spare", 0, func() time.Duration {
			defer func() { u.agent("true").exits(0) }()
			return u.with(noSpare).timeToAgent()
		}})
}

// BenchmarkStartClaude runs the sandbox's own Claude Code on this machine too, with the same settings and model server.
func BenchmarkStartClaude(b *testing.B) {
	u, server := withHundredFiles(b).withScript(scripted.Step{Text: "Done."})
	table := &figures{b: b}
	defer table.print()
	u.installLabel()
	home := filepath.Join(filepath.Dir(u.dir), "outside")
	name := u.forge("--agent", "claude", "-d").exits(0).out()
	u.sh(fmt.Sprintf(`mkdir -p %[1]s/bin; take() { %[2]s shell %[3]s -- bash -c "$1"; }; take 'cat "$(command -v claude)"' > %[1]s/bin/claude; chmod +x %[1]s/bin/claude
		take 'tar -cC ~ .claude.json .claude/settings.json .claude/CLAUDE.md .claude/commands .forge/claude.sh .forge/claude.json' | tar -xC %[1]s`, home, program, name))
	settings := strings.Split(u.inside(name, "env | grep -E '^(ANTHROPIC|CLAUDE|DISABLE|ENABLE|API|MAX|BASH_MAX|SLASH)_'").exits(0).out(), "\n")
	u.forge("stop", name).exits(0)
	// Without IS_SANDBOX it refuses to skip its prompts for root.
	outside := u.with(settings...).with("HOME="+home, "PATH="+home+"/bin:/usr/bin:/bin", "ANTHROPIC_BASE_URL="+server.URL(), "IS_SANDBOX=1")
	untilRequest := func(as *user, name string, args ...string) func() time.Duration {
		return func() time.Duration {
			earlier, began := len(server.Requests()), time.Now()
			as.run(name, args...).exits(0, "Done.")
			requests := server.Requests()[earlier:]
			return requests[slices.IndexFunc(requests, func(r scripted.Request) bool { return r.Path == "/v1/messages" })].Time.Sub(began)
		}
	}
	u.compare(table, 15,
		timing{"Claude Code outside, to its first model request", 0, untilRequest(outside.typing("Hello"), "sh", home+"/.forge/claude.sh", "--print")},
		timing{"  in forge", 1.4, untilRequest(u, program, "--agent", "claude", "-p", "Hello")})
}

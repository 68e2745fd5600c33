package e2e

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"
)

var earlierProgram = flag.String("forge.earlier", "", "an earlier build of forge, by its absolute path, for BenchmarkPromote to compare with")

// BenchmarkPromote times a dry run over 200 PRs, and again once one has an objection, which is then looked for in all.
func BenchmarkPromote(b *testing.B) {
	const pulls = 200
	p := newPromoterOn(b, newInstall(b))
	for first := 1; first <= pulls; first += pulls / 2 {
		p.agent(proposing + fmt.Sprintf(`for n in $(seq %d %d); do pr "change$n"; done`, first, first+pulls/2-1)).exits(0)
	}
	table := figures{b: b}
	measure := func(what string, planned int) {
		taken, plans := p.timeDryRun(program)
		equal(b, "the plans", strings.Count(plans, "open a PR into main"), planned)
		if *earlierProgram == "" {
			table.add(what, fmt.Sprintf("%.1f s", taken), "", true)
			return
		}
		before, earlierPlans := p.timeDryRun(*earlierProgram)
		equal(b, "what the two builds print", plans, earlierPlans)
		table.add(what, fmt.Sprintf("%.1f s, %.2f of the earlier build's %.1f s", taken, taken/before, before), "0.2", taken <= before/5)
	}
	measure("promote --dry-run over 200 PRs", pulls)
	p.forge("review", "1").exits(0)
	p.forge("review", "1", "--request-changes", "-m", "No").exits(0)
	measure("The same, with changes requested on one", pulls-1)
	table.print()
}

// timeDryRun returns the median of three runs of a build, under a supervisor of that build, and what they print.
func (p promoter) timeDryRun(build string) (seconds float64, plans string) {
	p.Helper()
	p.forge("down").exits(0)
	p.run(build, "list").exits(0)
	var times []time.Duration
	for range 3 {
		began := time.Now()
		plans = p.run(build, "promote", "--dry-run").exits(0).stdout
		times = append(times, time.Since(began))
	}
	p.run(build, "down").exits(0)
	return median(times), plans
}

func TestADryRunOfAllPrintsWhatThatOfEachDoes(t *testing.T) {
	t.Parallel()
	p := newPromoter(t).started()
	p.agentRuns(`pr one; pr two; gh issue create --title Note --body Text
		git switch -qc three two; echo 3 > three.txt; commit 'Add three'; propose three`)
	p.forge("check", "1", "--check", "echo the whole log; false").exits(1)
	compare := func(numbers ...string) result {
		var each string
		for _, number := range numbers {
			each += p.forge("promote", number, "--dry-run").exits(0).stdout
		}
		requests := len(p.hub.Requests())
		all := p.forge("promote", "--dry-run").exits(0, "the whole log")
		equal(t, "the plans", all.stdout, each)
		equal(t, "the requests to GitHub", len(p.hub.Requests())-requests, 2)
		return all
	}
	compare("1", "2", "3", "4")
	p.forge("review", "2").exits(0)
	p.forge("review", "2", "--request-changes", "-m", "No").exits(0)
	contains(t, compare("1", "3").stderr, "#4 is held back: changes requested on #2")
}

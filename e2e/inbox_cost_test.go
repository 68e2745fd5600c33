package e2e

import (
	"fmt"
	"sync"
	"testing"
	"time"
)

const crowdRepositories, crowdPulls, crowdSessions = 20, 500, 30

// BenchmarkInbox times the inbox of a busy install, in floors, and its home page against an empty one.
func BenchmarkInbox(b *testing.B) {
	u := newInstall(b).inRepository(b)
	u.agent("true").exits(0)
	image := u.docker("inspect", "--format", "{{.Config.Image}}", u.spare())
	table := figures{b: b}

	empty := newInstall(b).inRepository(b)
	session := u.fillInbox()
	equal(b, "the entries", len(decode[inboxEntry](u.forge("inbox", "--json").exits(0))), crowdPulls)
	u.measureInbox(&table, image, session)
	measureHome(&table, empty, u)
	table.print()
}

// measureHome loads the two home pages in turn, in Chromium. A time runs until the page has loaded and been painted.
func measureHome(table *figures, empty, full *user) {
	const rounds, most = 21, 2
	const loaded = `new Promise(done => new PerformanceObserver(paints => done(String(Math.max(
		paints.getEntries().at(-1).startTime, performance.getEntriesByType("navigation")[0].duration)))).observe({type: "paint", buffered: true}))`
	var tabs [2]tab
	var times [2][]time.Duration
	for i, u := range []*user{empty, full} {
		tabs[i] = u.browser()
		contains(u, tabs[i].open(u.forge("open", "--print").exits(0).out()), []string{"Nothing waits", "Change 1"}[i])
	}
	for range rounds {
		for i, b := range tabs {
			time.Sleep(300 * time.Millisecond)
			b.open(b.eval("location.href"))
			times[i] = append(times[i], time.Duration(number(b.eval(loaded))*float64(time.Millisecond)))
		}
	}
	ratio := median(times[1]) / median(times[0])
	table.add("the home page, empty", fmt.Sprintf("%4.0f ms", median(times[0])*1000), "", true)
	table.add("  with all of that", fmt.Sprintf("%4.0f ms  %.2f of that", median(times[1])*1000, ratio), fmt.Sprint(most), ratio <= most)
}

// fillInbox gives the install its repositories, of which u's is the first, their PRs and their running sessions.
// It returns the session that has opened u's PRs, on the branches change1 and up.
func (u *user) fillInbox() (session string) {
	const open = `for n in $(seq %d); do begin "change$n"; echo $n > "change$n.txt"; commit "Add change $n"; done
		git push -qu origin 'refs/heads/change*:refs/heads/change*'
		for n in $(seq %[1]d); do gh pr create --head "change$n" --title "Change $n" --body "$(seq 500)"; done`
	users, names := []*user{u}, make([]string, crowdSessions)
	for len(users) < crowdRepositories {
		users = append(users, u.install.inRepository(u.TB))
	}
	var filling sync.WaitGroup
	turns := make(chan struct{}, 4)
	for i := range names {
		turns <- struct{}{}
		owner := users[i%len(users)]
		names[i] = owner.agent("sleep 36000", "-d").exits(0).out()
		filling.Go(func() {
			defer func() { <-turns }()
			if i >= len(users) {
				return
			}
			if opened := owner.inside(names[i], proposing+fmt.Sprintf(open, crowdPulls/crowdRepositories)); opened.code != 0 {
				u.Errorf("cannot open the PRs: %s", opened.stderr)
			}
		})
	}
	filling.Wait()
	return names[0]
}

// measureInbox times the floor and each case in turn, and takes medians.
func (u *user) measureInbox(table *figures, image, session string) {
	const rounds, most = 11, 0.3
	elsewhere := u.in("..")
	after := func(change func(number string)) func(string) time.Duration {
		return func(number string) time.Duration {
			change(number)
			return u.timed(program, "inbox")
		}
	}
	steps := []struct {
		what  string
		take  func(number string) time.Duration
		times []time.Duration
	}{
		{what: "the floor", take: func(string) time.Duration {
			return u.timed("docker", "run", "--rm", "--network", "none", image, "true")
		}},
		{what: fmt.Sprintf("inbox, with %d repositories, %d PRs and %d sessions", crowdRepositories, crowdPulls, crowdSessions), take: after(func(string) {})},
		{what: "  outside a repository", take: func(string) time.Duration { return elsewhere.timed(program, "inbox") }},
		{what: "  just after a verdict", take: after(func(number string) { promoter{user: u}.approves(number) })},
		{what: "  just after a push", take: after(func(number string) { u.inside(session, proposing+"extend change"+number).exits(0) })},
	}
	for round := 1; round <= rounds; round++ {
		time.Sleep(4 * time.Second) // For what the forge does after a push.
		for i, step := range steps {
			steps[i].times = append(steps[i].times, step.take(fmt.Sprint(round)))
		}
	}
	for i, step := range steps {
		floors, aim := median(step.times)/median(steps[0].times), ""
		if i > 0 {
			aim = fmt.Sprintf("%g x", most)
		}
		table.add(step.what, fmt.Sprintf("%4.0f ms  %.2f x", median(step.times)*1000, floors), aim, i == 0 || floors <= most)
	}
}

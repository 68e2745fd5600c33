package image

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

const redrawEvery = 250 * time.Millisecond

// Progress counts the steps of a command's builds, and shows one line for all that run.
// Calls of a Builder that are given the same one as their Reporter share the count.
type Progress struct {
	Reporter

	mu sync.Mutex
	// ahead has the steps that are expected, and begun those that are no longer.
	ahead, begun map[string]bool
	running      []*runningStep
	done         int
	since        time.Time
	redraw       *time.Timer
	shown        string
}

// runningStep has a title such as "pulling debian". While it waits for its turn it has not started, and does not count.
type runningStep struct {
	title, detail string
	started       time.Time
}

// NewProgress says nothing until there is a step to take.
func NewProgress(report Reporter) *Progress {
	if shared, is := report.(*Progress); is {
		return shared
	}
	return &Progress{Reporter: report, ahead: map[string]bool{}, begun: map[string]bool{}}
}

// expect replaces some of the steps ahead with others.
func (p *Progress) expect(before, now []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range before {
		delete(p.ahead, key)
	}
	for _, key := range now {
		if !p.begun[key] {
			p.ahead[key] = true
		}
	}
}

// queue adds a step that waits for its turn. end must follow.
func (p *Progress) queue(title string) *runningStep {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.since.IsZero() {
		p.since = time.Now()
		p.Notice("preparing images (once). If you interrupt this, the next run goes on from the finished steps")
	}
	if p.redraw == nil {
		p.redraw = time.AfterFunc(redrawEvery, p.draw)
	}
	step := &runningStep{title: title}
	p.running = append(p.running, step)
	return step
}

// start returns the function that takes the step's output.
func (p *Progress) start(step *runningStep, key string) func(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.ahead, key)
	p.begun[key], step.started = true, time.Now()
	return func(line string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		step.detail = line
	}
}

// end takes a step off the line. One that never started was another command's work, and leaves the count.
func (p *Progress) end(step *runningStep, key string, succeeded bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.ahead, key)
	if succeeded && !step.started.IsZero() {
		p.Notice(fmt.Sprintf("%s took %s: %s", p.count(), elapsed(step.started), step.title))
		p.done++
	}
	p.running = slices.DeleteFunc(p.running, func(other *runningStep) bool { return other == step })
	switch {
	case !succeeded:
	case len(p.started()) > 0:
		p.show(p.line())
	case len(p.running)+len(p.ahead) == 0:
		p.show("the images are ready")
	case len(p.ahead) > 0:
		p.show(fmt.Sprintf("%s, %s so far", p.count(), elapsed(p.since)))
	}
}

func (p *Progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.running) == 0 {
		p.redraw = nil
		return
	}
	p.show(p.line())
	p.redraw.Reset(redrawEvery)
}

func (p *Progress) show(line string) {
	if line != p.shown {
		p.shown = line
		p.Progress(line)
	}
}

// line names the step that has run longest. What a narrow terminal can spare comes last.
func (p *Progress) line() string {
	started := p.started()
	if len(started) == 0 {
		return fmt.Sprintf("%s so far: waiting for another command's build", elapsed(p.since))
	}
	oldest := slices.MinFunc(started, func(a, b *runningStep) int { return a.started.Compare(b.started) })
	line := fmt.Sprintf("%s, %s so far: %s", p.count(), elapsed(p.since), oldest.title)
	if len(started) > 1 {
		line += fmt.Sprintf(" (and %d more)", len(started)-1)
	}
	if oldest.detail != "" {
		line += fmt.Sprintf(": %.100s", oldest.detail)
	}
	return line
}

func (p *Progress) started() []*runningStep {
	return slices.DeleteFunc(slices.Clone(p.running), func(step *runningStep) bool { return step.started.IsZero() })
}

// count numbers steps in the order in which they end.
func (p *Progress) count() string {
	return fmt.Sprintf("step %d of %d", p.done+1, p.done+len(p.started())+len(p.ahead))
}

func elapsed(since time.Time) time.Duration { return time.Since(since).Round(time.Second) }

package image

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
)

// lines is a Reporter that keeps what it is told.
type lines struct {
	mu              sync.Mutex
	notices, redraw []string
}

func (l *lines) Notice(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notices = append(l.notices, text)
}

func (l *lines) Progress(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.redraw = append(l.redraw, text)
}

var finishedStep = regexp.MustCompile(`^step (\d+ of \d+) took \S+: (.*)`)

func (l *lines) finished() (counts, titles []string) {
	for _, notice := range l.notices {
		if found := finishedStep.FindStringSubmatch(notice); found != nil {
			counts, titles = append(counts, found[1]), append(titles, found[2])
		}
	}
	return counts, titles
}

var (
	testOptions = model.ImageOptions{BaseImage: "base:1", ForgeImage: "gitea:1", MicromambaImage: "micromamba:1"}
	npmAgent    = model.AgentInstall{Name: "agent", Package: "agent@1", Program: "bin/agent"}
)

func newFakeEngine(has ...string) *fakeEngine {
	fake := &fakeEngine{images: map[string]string{}, registry: make(chan string, 9)}
	for range cap(fake.registry) {
		fake.registry <- "pulled"
	}
	for _, name := range has {
		fake.images[name] = "pulled"
	}
	return fake
}

func TestTheCountOfStepsIsRightFromTheFirst(t *testing.T) {
	fake := newFakeEngine()
	b := fake.builder(t)
	for seed := range 10 {
		type sandbox struct {
			choice  model.Toolchain
			install model.AgentInstall
		}
		drawn := rapid.Custom(func(t *rapid.T) (s sandbox) {
			s.choice, s.install = drawSandbox(t)
			s.choice.Packages = slices.Compact(s.choice.Packages)
			return s
		}).Example(seed)
		var first, second lines
		for _, report := range []*lines{&first, &second} {
			if _, err := b.Sandbox(t.Context(), testOptions, drawn.install, drawn.choice, report); err != nil {
				t.Fatal(err)
			}
		}
		counts, titles := first.finished()
		for i, count := range counts {
			if count != fmt.Sprintf("%d of %d", i+1, len(counts)) {
				t.Fatalf("got %q for %q", counts, titles)
			}
		}
		if seed == 0 && !slices.Contains(titles, "pulling base:1") || len(second.notices)+len(second.redraw) > 0 {
			t.Fatalf("the first start says %q, and the second %q", first.notices, second.notices)
		}
	}
}

func TestAShellNeedsNoInstaller(t *testing.T) {
	var report lines
	_, err := newFakeEngine().builder(t).Sandbox(t.Context(), testOptions, model.AgentInstall{Name: "shell"}, model.Toolchain{}, &report)
	want := []string{"pulling base:1", "building the image for the sandbox's tools", "building the image for the sandbox"}
	if _, titles := report.finished(); err != nil || !slices.Equal(titles, want) {
		t.Errorf("got %q, %v", titles, err)
	}
}

func TestIndependentStepsRunSideBySideAndCommandsShareThem(t *testing.T) {
	fake := newFakeEngine("base:1", "micromamba:1")
	var both sync.WaitGroup
	both.Add(2)
	// Each waits for the other. A third arrival would panic.
	fake.building = func(tag string, _ *http.Request) {
		if strings.Contains(tag, "/compilers:") || strings.Contains(tag, "/download-java:") {
			both.Done()
			both.Wait()
		}
	}
	b := fake.builder(t)
	var commands sync.WaitGroup
	reports := make([]lines, 3)
	for i := range reports {
		commands.Go(func() {
			if _, err := b.Sandbox(t.Context(), testOptions, npmAgent, model.Toolchain{}.With("java"), &reports[i]); err != nil {
				t.Error(err)
			}
		})
	}
	commands.Wait()
	var all []string
	for i := range reports {
		_, titles := reports[i].finished()
		all = append(all, titles...)
	}
	if len(all) != len(fake.images)-2 {
		t.Errorf("%d images took the steps %q", len(fake.images)-2, all)
	}
}

func TestAnInterruptedRunGoesOnFromTheFinishedSteps(t *testing.T) {
	const steps = 6
	for stopAt := range steps {
		ctx, cancel := context.WithCancel(t.Context())
		fake, begun := newFakeEngine("base:1", "micromamba:1"), make(chan bool, 2*steps)
		fake.building = func(_ string, r *http.Request) {
			if begun <- true; len(begun) == stopAt+1 {
				cancel()
				<-r.Context().Done()
			}
		}
		b := fake.builder(t)
		var first, second lines
		_, interrupted := b.Sandbox(ctx, testOptions, npmAgent, model.Toolchain{}, &first)
		_, err := b.Sandbox(t.Context(), testOptions, npmAgent, model.Toolchain{}, &second)
		_, before := first.finished()
		_, after := second.finished()
		if !errors.Is(interrupted, context.Canceled) || err != nil || len(before) != stopAt || len(after) != steps-stopAt {
			t.Errorf("%q end in %v, and then %q in %v", before, interrupted, after, err)
		}
	}
}

func TestTheLineSaysOnlyWhatIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var report lines
		p := NewProgress(&report)
		shows := func(want string) {
			t.Helper()
			time.Sleep(time.Second)
			synctest.Wait()
			if got := report.redraw[len(report.redraw)-1]; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		p.expect(nil, []string{"a", "b", "c"})
		a, b, c := p.queue("pulling a"), p.queue("building b"), NewProgress(p).queue("building c")
		shows("1s so far: waiting for another command's build")
		p.start(a, "a")("2MB of 8MB")
		shows("step 1 of 3, 2s so far: pulling a: 2MB of 8MB")
		p.start(b, "b")
		shows("step 1 of 3, 3s so far: pulling a (and 1 more): 2MB of 8MB")
		p.end(a, "a", true)
		p.end(c, "c", true)
		shows("step 2 of 2, 4s so far: building b")
		p.end(b, "b", true)
		shows("the images are ready")
		if want := []string{"step 1 of 3 took 2s: pulling a", "step 2 of 2 took 2s: building b"}; !slices.Equal(report.notices[1:], want) {
			t.Errorf("got %q", report.notices)
		}
	})
}

func TestTheCacheOfEveryRecipeCanBeFound(t *testing.T) {
	base := &recipe{id: "base"}
	choice := model.Toolchain{Names: []string{model.Go, model.Browser}, Packages: []string{"jq"}}
	sandbox := newLayers(base, base, choice).sandbox(model.AgentInstall{Name: "claude", Package: "claude@1"})
	service := recipe{dockerfile: serviceName}
	for _, r := range append(sandbox.all(), forgeRecipe(base), service.on(base)) {
		if r.parent == nil {
			continue
		}
		context, err := r.context(nil)
		if err != nil {
			t.Fatal(err)
		}
		archive := tar.NewReader(bytes.NewReader(context))
		file, err := archive.Next()
		for err == nil && file.Name != "Dockerfile" {
			file, err = archive.Next()
		}
		text, _ := io.ReadAll(archive)
		stages := strings.Split(string(text), "\nFROM ")
		for _, stage := range stages[1:] {
			first := regexp.MustCompile(`(?m)^(RUN|COPY|ADD) .*`).FindString(stage)
			if first != "" && !slices.ContainsFunc(docker.CacheMarks, func(mark string) bool { return strings.Contains(first, mark) }) {
				t.Errorf("the first step in a stage of %s has none of %q:\n%s", r.name, docker.CacheMarks, stage)
			}
		}
		if len(stages) < 2 {
			t.Errorf("%s has no stage", r.name)
		}
	}
}

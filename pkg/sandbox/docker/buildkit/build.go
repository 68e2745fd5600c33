package buildkit

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"
)

// contextURL is where BuildKit finds a context that the session uploads.
const contextURL = "http://buildkit-session/forge-"

// Build is one image to build.
type Build struct {
	Tag string
	// Context is a tar archive with a Dockerfile.
	Context      []byte
	Args, Labels map[string]string
	// Network is one that HasNetwork accepts.
	Network string
}

// HasNetwork reports whether a build can run on a network. One that the user has made cannot be had.
func HasNetwork(name string) bool {
	return name == "" || name == "default" || name == "bridge" || name == "host" || name == "none"
}

// Build builds an image into the engine's store, and reports each line of output.
func (c *Client) Build(ctx context.Context, build Build, report func(line string)) error {
	id := strings.ToLower(rand.Text())
	ctx, cancel := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer cancel(nil)
	helpers.Go(func() {
		// Without its session a build would only wait for its context.
		if err := c.serveSession(ctx, id, build.Context); err != nil {
			cancel(err)
		}
	})
	reported := make(chan struct{})
	helpers.Go(func() {
		defer close(reported)
		status := status{report: report, partial: map[string]string{}}
		// The build's own outcome is what counts.
		_ = c.call(ctx, "Status", message{}.text(1, id), status.receive)
		status.flush()
	})
	err := c.call(ctx, "Solve", build.solveRequest(id), ignore)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// The last output, which says why a step failed, may still be on its way.
	const outputTimeout = 10 * time.Second
	select {
	case <-reported:
	case <-time.After(outputTimeout):
	}
	return err
}

func (b Build) solveRequest(id string) message {
	options := map[string]string{
		"context": contextURL + id,
		// A registry must not be asked for an image that the engine has.
		"image-resolve-mode": "local",
		// A step that came from the cache would print nothing, and forge reads what steps print.
		"no-cache": "",
	}
	for name, value := range b.Args {
		options["build-arg:"+name] = value
	}
	for name, value := range b.Labels {
		options["label:"+name] = value
	}
	if b.Network == "host" || b.Network == "none" {
		options["force-network-mode"] = b.Network
	}
	// The containerd store would spend most of a build on compressing layers that it unpacks again at once.
	export := map[string]string{"name": b.Tag, "compression": "uncompressed"}
	const ref, exporter, exporterOptions, session, frontend, frontendOptions, entitlements, noHistory = 1, 3, 4, 5, 6, 7, 9, 11
	request := message{}.text(ref, id).text(session, id).varint(noHistory, 1).
		text(frontend, "dockerfile.v0").textMap(frontendOptions, options).
		text(exporter, "moby").textMap(exporterOptions, export)
	if b.Network == "host" {
		request = request.text(entitlements, "network.host")
	}
	return request
}

// status turns a build's reports into lines.
type status struct {
	report func(line string)
	// partial has each step's line that has not ended.
	partial map[string]string
}

func (s status) receive(update fields) error {
	const steps, stepName, stepEnded = 1, 3, 6
	const logs, logStep, logText = 3, 1, 4
	stepsErr := update.each(steps, func(step fields) {
		// This step is long, and prints nothing.
		if step.last(stepName) == "exporting to image" && len(step[stepEnded]) == 0 {
			s.report("saving the image")
		}
	})
	return errors.Join(stepsErr, update.each(logs, func(log fields) {
		step := log.last(logStep)
		text := s.partial[step] + log.last(logText)
		end := strings.LastIndexAny(text, "\r\n") + 1
		s.partial[step] = text[end:]
		s.lines(text[:end])
	}))
}

func (s status) flush() {
	for _, text := range s.partial {
		s.lines(text)
	}
}

func (s status) lines(text string) {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if line = strings.TrimSpace(line); line != "" {
			s.report(line)
		}
	}
}

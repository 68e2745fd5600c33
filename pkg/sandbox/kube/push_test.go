package kube

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

const (
	localImage  = "localhost/forge/sandbox-shell:12"
	remoteImage = "registry.example/team/sandbox-shell:12"
)

// pushRecorder is an engine whose pushes all end with failure.
type pushRecorder struct {
	failure error
	pushed  []string
}

func (r *pushRecorder) Push(_ context.Context, local, remote string, begin func(), _ func(string)) error {
	begin()
	r.pushed = append(r.pushed, local+" as "+remote)
	return r.failure
}

func (r *pushRecorder) Notice(string)   {}
func (r *pushRecorder) Progress(string) {}

func (r *pushRecorder) publish(t *testing.T, c *Cluster) {
	t.Helper()
	if err := c.Publish(t.Context(), r, localImage, r); err != nil {
		t.Error(err)
	}
}

func (r *pushRecorder) hasPushed(t *testing.T, times int) {
	t.Helper()
	if want := slices.Repeat([]string{localImage + " as " + remoteImage}, times); !slices.Equal(r.pushed, want) {
		t.Fatalf("pushed %q, want %q", r.pushed, want)
	}
}

func clusterWith(registry string) *Cluster {
	return New(&Connection{Target: model.Cluster{Namespace: "forge", Registry: registry}}, "test", "amd64")
}

func TestAnImageIsPushedOnceUntilANodeCannotPullIt(t *testing.T) {
	engine, c := new(pushRecorder), clusterWith("registry.example/team")
	engine.publish(t, clusterWith(""))
	engine.hasPushed(t, 0)

	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() { engine.publish(t, c) })
	}
	starts.Wait()
	engine.hasPushed(t, 1)

	failure := problem.From(c.explainPull(localImage, "not found"))
	if failure.Cause != "the cluster cannot pull "+remoteImage+": not found" || !strings.Contains(failure.Remedy, "pull secret") {
		t.Errorf("got %q, %q", failure.Cause, failure.Remedy)
	}
	engine.publish(t, c)
	engine.hasPushed(t, 2)
}

func TestAFailedPushIsTriedAgainUntilANodeHasTheImage(t *testing.T) {
	engine, c := &pushRecorder{failure: problem.New("denied", "Log in.")}, clusterWith("registry.example/team")
	engine.publish(t, c)
	// Starts that run side by side each get the cause.
	for range 2 {
		failure := problem.From(c.explainPull(localImage, "not found"))
		if failure.Cause != "cannot push "+remoteImage+": denied" || !strings.HasPrefix(failure.Remedy, "Log in. ") {
			t.Errorf("got %q, %q", failure.Cause, failure.Remedy)
		}
	}
	engine.publish(t, c)
	engine.hasPushed(t, 2)

	c.noteRunning(c.current.Load().Target, sandbox.Spec{Sidecars: []sandbox.Sidecar{{Image: localImage}}})
	engine.publish(t, c)
	engine.hasPushed(t, 2)
}

func TestAnInterruptedPushEndsTheStart(t *testing.T) {
	engine, c := new(pushRecorder), clusterWith("registry.example/team")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.Publish(ctx, engine, localImage, engine); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	engine.publish(t, c)
	engine.hasPushed(t, 2)
}

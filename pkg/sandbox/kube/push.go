package kube

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

// Pusher has the images, and sends one to a registry. docker.Engine explains the method.
type Pusher interface {
	Push(ctx context.Context, local, remote string, begin func(), report func(line string)) error
}

// Reporter shows a long step: its name once, and then its progress.
type Reporter interface {
	Notice(text string)
	Progress(text string)
}

// pushes is what a supervisor knows of the images in registries, by their names there.
type pushes struct {
	// turn admits one push at a time, so that starts which need the same image push it once.
	turn *semaphore.Weighted

	mu sync.Mutex
	// results has nil for an image that is taken to be there, and otherwise why its last push failed.
	results map[string]error
}

func newPushes() *pushes { return &pushes{turn: semaphore.NewWeighted(1), results: map[string]error{}} }

func (p *pushes) isThere(remote string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	failure, known := p.results[remote]
	return known && failure == nil
}

func (p *pushes) note(remote string, result error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.results[remote] = result
}

// failure returns why an image's last push failed. If it did not, the next start asks the registry again, which may have deleted the image.
func (p *pushes) failure(remote string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	failure := p.results[remote]
	if failure == nil {
		delete(p.results, remote)
	}
	return failure
}

// Publish puts an image of the engine's in the cluster's registry, if there is one.
//
// A push that fails does not end the start, because the nodes may reach a registry that the engine cannot,
// or have the image already. Run returns that failure if they do not.
func (c *Cluster) Publish(ctx context.Context, engine Pusher, image string, report Reporter) error {
	target := c.current.Load().Target
	remote := imageFor(target, image)
	if target.Registry == "" || c.pushes.isThere(remote) {
		return nil
	}
	if !c.pushes.turn.TryAcquire(1) {
		report.Progress("waiting for another command's push")
		if err := c.pushes.turn.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	defer c.pushes.turn.Release(1)
	if c.pushes.isThere(remote) {
		return nil
	}
	err := engine.Push(ctx, image, remote, func() { report.Notice("pushing " + remote + " (once)") }, report.Progress)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		report.Notice("the push failed; trying whether the cluster can get the image without it")
	}
	c.pushes.note(remote, err)
	return nil
}

// noteRunning spares later starts a push that has failed, since a node has got a sandbox's images without it.
func (c *Cluster) noteRunning(target model.Cluster, spec sandbox.Spec) {
	c.pushes.note(imageFor(target, spec.Image), nil)
	for _, sidecar := range spec.Sidecars {
		c.pushes.note(imageFor(target, sidecar.Image), nil)
	}
}

// explainPull says why a node cannot get an image of the engine's. message is the node's own account.
func (c *Cluster) explainPull(image, message string) error {
	conn := c.current.Load()
	if conn.Target.Registry == "" {
		return problem.New("the cluster's node does not have the image "+image,
			"Set FORGE_KUBE_REGISTRY to a registry that the nodes can pull from, or load it into them, as with `kind load docker-image "+image+"`.")
	}
	remote := imageFor(conn.Target, image)
	if err := c.pushes.failure(remote); err != nil {
		return problem.Wrap(err, "cannot push "+remote,
			strings.TrimSpace(problem.From(err).Remedy+" The engine must reach and trust the registry in FORGE_KUBE_REGISTRY."))
	}
	return problem.New(fmt.Sprintf("the cluster cannot pull %s: %.400s", remote, message),
		"Check that the nodes reach the registry. If it is private, give the default service account of the namespace "+
			conn.Target.Namespace+" a pull secret: see docs/kubernetes.md.")
}

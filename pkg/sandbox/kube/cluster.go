// Package kube runs sandboxes as pods. A sandbox's volume lives as long as its pod, and its container can be replaced.
// It uses client-go's plain REST client, because the clientset would compile and register every API group at each start of forge.
package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"forge/pkg/api/guestapi"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

const (
	requestTimeout = 20 * time.Second
	applyManifests = "Have an administrator run `kubectl apply -k deploy/kubernetes` and bind its role to you: see docs/kubernetes.md."
)

// Cluster holds one install's sandboxes.
type Cluster struct {
	install, arch string
	current       atomic.Pointer[Connection]
	// inUse has, for each sandbox, the id of the last container that was handed out. A later one is fresh.
	inUse  sync.Map
	pushes *pushes
}

// New returns the cluster that connection reaches. arch is that of the images, as Go names it.
func New(connection *Connection, install, arch string) *Cluster {
	c := &Cluster{install: install, arch: arch, pushes: newPushes()}
	c.Use(connection)
	return c
}

// Use takes newer credentials and settings for the same address.
func (c *Cluster) Use(connection *Connection) { c.current.Store(connection) }

// Address is that of its connection.
func (c *Cluster) Address() string { return c.current.Load().Address() }

// Ping checks that the cluster answers.
func (c *Cluster) Ping(ctx context.Context) error { return c.current.Load().ping(ctx) }

// MayHold is true for its own address alone.
func (c *Cluster) MayHold(address string) bool { return address == c.Address() }

// Traits allow no spare, because a pod must pass its canary just before its agent starts.
func (c *Cluster) Traits() sandbox.Traits {
	// The sandbox and its canary are each waited for.
	wait := 2 * (startTimeout + c.current.Load().Target.ScheduleTimeout)
	return sandbox.Traits{
		Kind: "cluster", StartTimeout: wait + startTimeout, MeasuresInside: true,
		Introduction: "sandboxes are pods on " + c.Address() +
			". A pod has a network interface, which only a NetworkPolicy closes; forge tests that at each start",
		NetworkProof: "the pod reached a canary while its policy allowed that, and not afterwards",
		LimitsRemedy: "A pod's processes are limited only by podPidsLimit, in the kubelet's settings. " +
			"It may hold without showing here.",
	}
}

// haltTimeout is long, because a pod that outlasts it is deleted with what its last checkpoint lacks.
const haltTimeout = time.Minute

// get returns nil if there is no such pod.
func (c *Connection) get(ctx context.Context, name string) (*core.Pod, error) {
	pod := new(core.Pod)
	if err := c.pods("GET").Name(name).Do(ctx).Into(pod); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, c.explain(err)
	}
	return pod, nil
}

// delete never forces. A policy plugin may drop the rules of a pod that is gone from the API while its processes still run.
func (c *Connection) delete(ctx context.Context, name string) error {
	if err := c.pods("DELETE").Name(name).Do(ctx).Error(); !apierrors.IsNotFound(err) {
		return c.explain(err)
	}
	return nil
}

// alive is false for a pod that has been evicted or deleted, whose volume is gone or about to be.
func alive(pod *core.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && pod.Status.Phase != core.PodFailed && pod.Status.Phase != core.PodSucceeded
}

// runningID is empty unless the pod's own container runs, which is no sidecar.
func runningID(pod *core.Pod) string {
	if !alive(pod) {
		return ""
	}
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == containerName && status.State.Running != nil {
			return status.ContainerID
		}
	}
	return ""
}

// inUseID is empty unless the container that was handed out still runs. One that an earlier supervisor left counts as that.
func (c *Cluster) inUseID(name string, pod *core.Pod) string {
	if id := runningID(pod); id != "" {
		if used, _ := c.inUse.LoadOrStore(name, id); used == id {
			return id
		}
	}
	return ""
}

// Inspect says whether the agent's container runs. A node that does not answer is an error, because it may come back.
func (c *Cluster) Inspect(ctx context.Context, name string) (sandbox.Container, error) {
	conn := c.current.Load()
	pod, err := conn.get(ctx, c.podName(name))
	if c.inUseID(name, pod) == "" {
		return sandbox.Container{}, err
	}
	_, err = conn.guest(ctx, pod.Name, "ping")
	return sandbox.Container{Image: pod.Spec.Containers[0].Image, Running: true}, err
}

// Names lists the sandboxes that have a pod.
func (c *Cluster) Names(ctx context.Context) (map[string]bool, error) {
	conn, pods := c.current.Load(), new(core.PodList)
	if err := conn.pods("GET").Param("labelSelector", installLabel+"="+c.install+","+roleLabel+"=sandbox").Do(ctx).Into(pods); err != nil {
		return nil, conn.explain(err)
	}
	names := map[string]bool{}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			names[pod.Annotations[nameAnnotation]] = true
		}
	}
	return names, nil
}

// Stop is Remove: the guest gives the agent its grace either way.
func (c *Cluster) Stop(ctx context.Context, name string, _ time.Duration) error {
	return c.Remove(ctx, name)
}

// Remove ends the container in use, and keeps the volume. Kubernetes has no call for that, so it is done from inside.
// An agent that holds out against it loses its pod.
func (c *Cluster) Remove(ctx context.Context, name string) error {
	conn, began := c.current.Load(), false
	var failure error
	_, err := conn.await(ctx, c.podName(name), haltTimeout, func(pod *core.Pod) (bool, error) {
		if c.inUseID(name, pod) == "" {
			return true, nil
		}
		if !began {
			var printed string
			printed, failure = conn.guest(ctx, pod.Name, "halt")
			began = strings.HasPrefix(printed, guestapi.Halting)
		}
		return false, nil
	})
	switch {
	case !errors.Is(err, errTimeout):
		return err
	case began:
		return c.Discard(ctx, name)
	}
	return problem.New(fmt.Sprintf("cannot end the container of the pod %s: %v", c.podName(name), failure),
		"Try again once its node answers, or fall back on the last checkpoint with `"+conn.kubectl("delete pod "+c.podName(name))+"`.")
}

// Discard deletes the pod, and with it the volume.
func (c *Cluster) Discard(ctx context.Context, name string) error {
	c.inUse.Delete(name)
	return c.current.Load().delete(ctx, c.podName(name))
}

// Purge deletes every sandbox's pod.
func (c *Cluster) Purge(ctx context.Context) error {
	names, err := c.Names(ctx)
	for name := range names {
		err = errors.Join(err, c.Discard(ctx, name))
	}
	return err
}

// CheckVolume fails unless the sandbox's pod lives.
func (c *Cluster) CheckVolume(ctx context.Context, name string) error {
	if pod, err := c.current.Load().get(ctx, c.podName(name)); alive(pod) || err != nil {
		return err
	}
	return errPodGone
}

// errPodGone is sandbox.ErrVolumeGone in a cluster's words.
var errPodGone = problem.Classed(sandbox.ErrVolumeGone,
	errors.New("its pod was evicted or deleted, so only the last checkpoint remains. `forge resume` goes on from there"))

// VolumeSize asks the sandbox, where the agent can hide files. The volume's own limit stands behind it.
func (c *Cluster) VolumeSize(ctx context.Context, name, _ string) (size int64, err error) {
	printed, err := c.current.Load().guest(ctx, c.podName(name), "size")
	if err == nil {
		_, err = fmt.Sscan(printed, &size)
	}
	return size, err
}

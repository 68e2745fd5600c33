// Package kube runs sandboxes as pods. A sandbox's volume lives as long as its pod, and its container can be replaced.
// It uses client-go's plain REST client, because the clientset would compile and register every API group at each start of forge.
package kube

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"forge/pkg/sandbox"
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
	inUse sync.Map
}

// New returns the cluster that connection reaches. arch is that of the images, as Go names it.
func New(connection *Connection, install, arch string) *Cluster {
	c := &Cluster{install: install, arch: arch}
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

// Mounts returns none. Run has refused a pod to which the cluster added any.
func (c *Cluster) Mounts(context.Context, string) ([]string, error) { return nil, nil }

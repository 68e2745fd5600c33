// Package kube runs sandboxes as pods. A sandbox's volume lives as long as its pod, and its container can be replaced.
// It uses client-go's plain REST client, because the clientset would compile and register every API group at each start of forge.
package kube

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	addressPrefix  = "kubernetes:"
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

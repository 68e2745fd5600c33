// Package sandboxtest is an engine in memory, on which real boxes run. It uses no socket or process.
package sandboxtest

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"forge/pkg/api/wire"
	"forge/pkg/sandbox"
)

// Effect makes one change, or answers one question, by calling do. Its error is the call's, whether or not do ran.
type Effect = func(ctx context.Context, name string, do func() error) error

// Engine has containers, and volumes that each hold a V. It outlives any supervisor.
type Engine[V any] struct {
	// Guest returns the handlers of a new container's guest. ctx ends with the container.
	Guest func(ctx context.Context, name string, volume *V) wire.Mux

	mu         sync.Mutex
	containers map[string]*container
	volumes    map[string]*V
}

type container struct {
	life  context.Context
	kill  context.CancelFunc
	guest wire.Mux
}

// Open returns the engine as one supervisor sees it, until ctx ends.
func (e *Engine[V]) Open(ctx context.Context, effect Effect) sandbox.Provider {
	if e.volumes == nil {
		e.containers, e.volumes = map[string]*container{}, map[string]*V{}
	}
	return provider[V]{engine: e, life: ctx, effect: effect}
}

// Names lists those that have a container or a volume.
func (e *Engine[V]) Names() map[string]bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	names := map[string]bool{}
	for name := range e.containers {
		names[name] = true
	}
	for name := range e.volumes {
		names[name] = true
	}
	return names
}

// Kill ends every container, as a restart of the engine does. With wipe it also deletes the volumes.
func (e *Engine[V]) Kill(wipe bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range e.containers {
		c.kill()
	}
	if wipe {
		clear(e.volumes)
	}
}

type provider[V any] struct {
	engine *Engine[V]
	life   context.Context
	effect Effect
}

func (p provider[V]) do(ctx context.Context, name string, change func(*Engine[V]) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.effect(ctx, "engine: "+name, func() error {
		p.engine.mu.Lock()
		defer p.engine.mu.Unlock()
		return change(p.engine)
	})
}

func (provider[V]) Address() string                      { return "memory" }
func (provider[V]) MayHold(address string) bool          { return address == "memory" }
func (provider[V]) Ping(context.Context) error           { return nil }
func (provider[V]) CheckSidecars(string, []string) error { return nil }
func (provider[V]) CheckAccess(context.Context) error    { return nil }
func (provider[V]) Traits() sandbox.Traits {
	return sandbox.Traits{Kind: "engine", StartTimeout: time.Minute, Spares: true}
}

func (p provider[V]) Names(ctx context.Context) (map[string]bool, error) {
	return p.engine.Names(), p.do(ctx, "list", func(*Engine[V]) error { return nil })
}

func (p provider[V]) Run(ctx context.Context, spec sandbox.Spec) (string, error) {
	return spec.Name, p.do(ctx, "run", func(e *Engine[V]) error {
		if e.containers[spec.Name] != nil {
			return errors.New("the container's name is in use")
		}
		e.volumes[spec.Name] = cmp.Or(e.volumes[spec.Name], new(V))
		life, kill := context.WithCancel(context.Background())
		e.containers[spec.Name] = &container{life, kill, e.Guest(life, spec.Name, e.volumes[spec.Name])}
		return nil
	})
}

func (p provider[V]) Reopen(ctx context.Context, spec sandbox.Spec) error {
	_, err := p.Run(ctx, spec)
	return err
}

func (p provider[V]) Inspect(ctx context.Context, name string) (found sandbox.Container, err error) {
	err = p.do(ctx, "inspect", func(e *Engine[V]) error {
		found.Running = e.containers[name] != nil && e.containers[name].life.Err() == nil
		return nil
	})
	return found, err
}

func (p provider[V]) Connect(ctx context.Context, name string) (link sandbox.Tunnel, err error) {
	err = p.do(ctx, "connect", func(e *Engine[V]) error {
		c := e.containers[name]
		if c == nil || c.life.Err() != nil {
			return errors.New("the container is not running")
		}
		link = openTunnel(p.life, c)
		return nil
	})
	return link, err
}

func (p provider[V]) Output(ctx context.Context, _ string, _ ...string) (string, error) {
	return "", p.do(ctx, "exec", func(*Engine[V]) error { return nil })
}

func (p provider[V]) Stop(ctx context.Context, name string, _ time.Duration) error {
	return p.do(ctx, "stop", func(e *Engine[V]) error {
		if c := e.containers[name]; c != nil {
			c.kill()
		}
		return nil
	})
}

func (p provider[V]) Remove(ctx context.Context, name string) error {
	return p.do(ctx, "remove", func(e *Engine[V]) error {
		if c := e.containers[name]; c != nil {
			c.kill()
		}
		delete(e.containers, name)
		return nil
	})
}

// Discard takes three steps, so that one which is cut short can leave a volume that has lost its files.
func (p provider[V]) Discard(ctx context.Context, name string) error {
	if err := p.Remove(ctx, name); err != nil {
		return err
	}
	if err := p.do(ctx, "empty a volume", func(e *Engine[V]) error {
		if e.volumes[name] != nil {
			e.volumes[name] = new(V)
		}
		return nil
	}); err != nil {
		return err
	}
	return p.do(ctx, "remove a volume", func(e *Engine[V]) error {
		delete(e.volumes, name)
		return nil
	})
}

func (p provider[V]) CheckVolume(ctx context.Context, name string) error {
	return p.do(ctx, "inspect a volume", func(e *Engine[V]) error {
		if e.volumes[name] == nil {
			return sandbox.ErrVolumeGone
		}
		return nil
	})
}

// VolumeSize takes a while, even if it is cancelled. Like Docker, it then makes the volume if there is none.
func (p provider[V]) VolumeSize(ctx context.Context, name, _ string) (int64, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	time.Sleep(10 * time.Second)
	return 1, p.do(ctx, "measure", func(e *Engine[V]) error {
		e.volumes[name] = cmp.Or(e.volumes[name], new(V))
		return nil
	})
}

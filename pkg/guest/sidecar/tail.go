//go:build linux

package sidecar

import (
	"slices"
	"sync"
)

// maxLog is how much of a service's output is kept, from its end.
const maxLog = 1 << 20

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, p...); len(t.kept) > 2*maxLog {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-maxLog:]...)
	}
	return len(p), nil
}

func (t *tail) bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.kept[max(0, len(t.kept)-maxLog):])
}

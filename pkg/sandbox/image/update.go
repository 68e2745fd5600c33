package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"forge/pkg/config/privatefile"
)

const (
	updateEvery   = 14 * 24 * time.Hour
	updateRetry   = 24 * time.Hour
	updateTimeout = 15 * time.Minute
)

// updates is what is kept about a base image.
type updates struct {
	// Due is when to pull it again.
	Due time.Time `json:"due"`
	// Previous is the id that it had before the last pull.
	Previous string `json:"previous"`
}

func (b *Builder) updatesPath(base *recipe) string {
	return filepath.Join(b.cacheDir, "images", fmt.Sprintf("%x.updates", sha256.Sum256([]byte(base.tag))))
}

// readUpdates takes a file that is missing or damaged for that of a new base.
func (b *Builder) readUpdates(base *recipe) (kept updates) {
	content, _ := os.ReadFile(b.updatesPath(base))
	_ = json.Unmarshal(content, &kept)
	return kept
}

// writeUpdates reports whether it could. No start fails for want of an update.
func (b *Builder) writeUpdates(base *recipe, wait time.Duration, previous string) bool {
	return privatefile.WriteVolatileJSON(b.updatesPath(base), updates{Due: time.Now().Add(wait), Previous: previous}) == nil
}

// update pulls the base again when that is due. It does not wait: a later start finds the new base, and builds on it.
func (b *Builder) update(ctx context.Context, base *recipe) {
	if !namesRegistry(base.tag) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := b.readUpdates(base)
	if kept.Due.IsZero() {
		b.writeUpdates(base, updateEvery, "")
		return
	}
	if time.Now().Before(kept.Due) || !b.writeUpdates(base, updateRetry, base.id) {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), updateTimeout)
		defer cancel()
		if b.engine.IsPulled(ctx, base.tag) && b.engine.Pull(ctx, base.tag, func(string) {}) == nil {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.writeUpdates(base, updateEvery, base.id)
		}
	}()
}

// namesRegistry reports whether a reference is a tag at a registry that it spells out.
// A short name may be the user's own build, which a stranger's image of that name must not replace.
func namesRegistry(reference string) bool {
	host, _, hasPath := strings.Cut(reference, "/")
	return hasPath && strings.ContainsAny(host, ".:") && !strings.Contains(reference, "@")
}

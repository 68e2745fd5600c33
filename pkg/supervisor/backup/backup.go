// Package backup keeps, beside the state, what the bundled forge's volume holds and nothing else does,
// and restores that when the volume is gone. The user's own commits are left out: their repository has them.
//
// Each forge has a folder, named by a random id that its volume also holds:
//
//	engine                          the address of the engine that it was last seen on
//	database.tar.gz                 Gitea's database and attachments: every item, comment and account
//	repositories/SLUG/branches.json where the user's branches were
//	repositories/SLUG/lost          marks a repository that is still to be restored
//	repositories/SLUG/sessions/*/   a manifest and the packs that it lists, for each session with work
package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"forge/pkg/config/privatefile"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

const (
	engineFile   = "engine"
	databaseFile = "database.tar.gz"
	branchesFile = "branches.json"
	lostFile     = "lost"
)

var forgeID = pattern.Lazy(`^[a-z0-9]{10}$`)

// Backup is the backup of the bundled forge on one engine.
type Backup struct {
	root, engine string
	volume       Volume
	store        *store.Store
	log          *slog.Logger

	// folder is nil until the forge has one.
	folder atomic.Pointer[string]
	// identified is set once the running forge is known to be the one that folder is of.
	identified atomic.Bool
	// writing is held while the backup is brought up to date. It keeps a new, empty volume from being copied over it.
	writing sync.Mutex
	// branches has each repository's branches as they were last copied. writing guards it.
	branches map[string]string
	// restoring lets one command restore at a time.
	restoring *semaphore.Weighted

	queue
}

// Open returns the backup below root of the forge on an engine, and keeps it up to date until Close.
func Open(root, engine string, volume Volume, state *store.Store, log *slog.Logger) *Backup {
	b := &Backup{
		root: root, engine: engine, volume: volume, store: state, log: log,
		branches: map[string]string{}, restoring: semaphore.NewWeighted(1),
		queue: queue{woken: make(chan struct{}, 1), done: make(chan struct{}), pending: changes{slugs: map[string]bool{}}},
	}
	b.folder.Store(lastOn(root, engine))
	var ctx context.Context
	ctx, b.stop = context.WithCancel(context.Background())
	go b.work(ctx)
	// An earlier supervisor may have been killed, or have kept no backup.
	b.note(changes{everything: true})
	return b
}

// lastOn returns the folder of the forge that was last seen on an engine, or nil.
func lastOn(root, engine string) *string {
	var found *string
	var newest time.Time
	for _, id := range folders(root) {
		file := filepath.Join(root, id, engineFile)
		address, _ := os.ReadFile(file) // #nosec G304 -- the install's own state
		info, err := os.Stat(file)
		if err != nil || strings.TrimSpace(strings.TrimPrefix(string(address), "\ufeff")) != engine {
			continue
		}
		if info.ModTime().After(newest) {
			found, newest = new(filepath.Join(root, id)), info.ModTime()
		}
	}
	return found
}

// path is empty while the forge has no folder, so that nothing is found there.
func (b *Backup) path(names ...string) string {
	folder := b.folder.Load()
	if folder == nil {
		return ""
	}
	return filepath.Join(append([]string{*folder}, names...)...)
}

func (b *Backup) repositoryPath(slug string, names ...string) string {
	return b.path(append([]string{"repositories", slug}, names...)...)
}

// Exists reports whether there is anything to restore a forge from.
func (b *Backup) Exists() bool { return exists(b.path(databaseFile)) }

// Lost reports whether a repository's commits are still to be restored.
func (b *Backup) Lost(slug string) bool { return exists(b.repositoryPath(slug, lostFile)) }

// Prepare follows each start of the forge's container. On an empty volume it puts the database back,
// which Gitea waits for. It can be repeated after a crash.
func (b *Backup) Prepare(ctx context.Context) error {
	defer b.wake()
	b.identified.Store(false)
	err := b.identify(ctx)
	switch {
	case err == nil || !b.Exists():
		return nil
	case !errors.Is(err, errEmpty):
		return err
	}
	b.writing.Lock()
	defer b.writing.Unlock()
	b.log.Warn("the forge's volume is gone, so it is restored", "from", b.path())
	for _, slug := range folders(b.path("repositories")) {
		if err := privatefile.Write(b.repositoryPath(slug, lostFile), strings.NewReader("")); err != nil {
			return err
		}
	}
	if err := b.volume.unpackDatabase(ctx, b.path(databaseFile)); err != nil {
		return problem.Wrap(err, "the forge's volume is gone, and it cannot be restored from "+b.path(),
			"Check that the engine has free disk. To start with an empty forge, move that folder away.")
	}
	return nil
}

// identify makes folder that of the running forge, whatever address its engine is reached at.
func (b *Backup) identify(ctx context.Context) error {
	if b.identified.Load() {
		return nil
	}
	id, err := b.volume.id(ctx, strings.ToLower(rand.Text()[:10]))
	if err != nil {
		return err
	}
	if !forgeID().MatchString(id) {
		return fmt.Errorf("the forge's volume has the id %.40q", id)
	}
	folder := filepath.Join(b.root, id)
	if last := lastOn(b.root, b.engine); last == nil || *last != folder {
		if err := privatefile.Write(filepath.Join(folder, engineFile), strings.NewReader(b.engine+"\n")); err != nil {
			return err
		}
	}
	b.folder.Store(&folder)
	b.identified.Store(true)
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// folders returns the names of the folders in one, and none if it cannot be read.
func folders(parent string) []string {
	entries, _ := os.ReadDir(parent)
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

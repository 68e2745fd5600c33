package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/config"
	"forge/pkg/config/privatefile"
	"forge/pkg/model"
	"forge/pkg/sandbox/docker"
	"forge/pkg/supervisor/session"
	"forge/pkg/supervisor/store"
	"forge/pkg/text/pattern"
)

const (
	stateFile    = "state.db"
	walSuffix    = "-wal"
	backupFolder = "backup"
	// EvalFolder has the journals of `forge eval`, which name jobs of the state.
	EvalFolder = "eval"
	// installFile has the install's id, which is all that tells its containers from those of other installs.
	installFile = "install"
	// stateLossSetting is what the user has still to be told.
	stateLossSetting model.Setting[stateLoss] = "state loss"
)

// stateLoss says what became of a state.db that was gone.
type stateLoss string

const (
	putBack stateLoss = "put back"
	afresh  stateLoss = "afresh"
)

var installPattern = pattern.Lazy(`^[a-z0-9]{8}$`)

// stateNames returns the state's path, and that of a hard link to it in the backup. The link keeps a state that is
// deleted, at no cost and never behind. A copy would lag, and bring back an approval that was withdrawn.
func stateNames(paths config.Paths) (file, link string) {
	return filepath.Join(paths.State, stateFile), filepath.Join(paths.State, backupFolder, stateFile)
}

func installPath(paths config.Paths) string {
	return filepath.Join(paths.State, backupFolder, installFile)
}

// HasState reports whether a supervisor has ever run for the install since its last purge.
func HasState(paths config.Paths) bool {
	file, link := stateNames(paths)
	return exists(file) || exists(link) || exists(installPath(paths))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// openState opens the state, after putting it back if it was deleted. The caller holds the supervisor's lock.
func openState(paths config.Paths, log *slog.Logger) (*store.Store, error) {
	file, link := stateNames(paths)
	var loss stateLoss
	if !exists(file) && HasState(paths) {
		var err error
		if loss, err = recoverState(file, link); err != nil {
			return nil, fmt.Errorf("%s is gone, and cannot be put back from %s: %w", file, link, err)
		}
		log.Warn("the state was gone", "now", loss)
	}
	state, err := store.Open(file)
	if err != nil {
		return nil, err
	}
	if loss != "" {
		if err := stateLossSetting.Set(state, loss); err != nil {
			return nil, errors.Join(err, state.Close())
		}
	}
	if err := linkState(file, link); err != nil {
		log.Warn("the state has no link in the backup", "error", err)
	}
	return state, nil
}

// recoverState copies, because a state.db that was only moved away must not change under its new name.
func recoverState(file, link string) (stateLoss, error) {
	if err := removeStateFiles(file); err != nil || !exists(link) {
		return afresh, err
	}
	// The log comes first, so that a state which is there is whole.
	for _, suffix := range []string{walSuffix, ""} {
		if err := copyFile(link+suffix, file+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	if !store.Damaged(file) {
		return putBack, nil
	}
	return afresh, errors.Join(removeStateFiles(file), os.Rename(link, link+".damaged"))
}

func copyFile(from, to string) error {
	content, err := os.Open(from) // #nosec G304 -- the install's own state
	if err != nil {
		return err
	}
	return errors.Join(privatefile.Write(to, content), content.Close())
}

func removeStateFiles(file string) error {
	return errors.Join(os.RemoveAll(file), os.RemoveAll(file+walSuffix), os.RemoveAll(file+"-shm"))
}

// linkState needs the state open, because its log exists only then.
func linkState(file, link string) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), removeStateFiles(link)); err != nil {
		return err
	}
	if err := os.Link(file+walSuffix, link+walSuffix); err != nil {
		return err
	}
	return os.Link(file, link)
}

// closeState drops the link to a log that SQLite has taken into the state, and deleted.
func closeState(paths config.Paths, state *store.Store) error {
	file, link := stateNames(paths)
	err := state.Close()
	if err == nil && exists(file) && !exists(file+walSuffix) {
		return os.RemoveAll(link + walSuffix)
	}
	return err
}

// removeState leaves the user's settings, which may share the folder.
func removeState(paths config.Paths) error {
	file, _ := stateNames(paths)
	err := removeStateFiles(file)
	for _, name := range []string{backupFolder, cacheFolder, keysFolder, ordersFolder, EvalFolder} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(paths.State, name)))
	}
	return err
}

// installID makes the id at its first use, and writes it down before anything carries it.
func (s *supervisor) installID() (string, error) {
	s.naming.Lock()
	defer s.naming.Unlock()
	id, err := installSetting.Get(s.store)
	if err != nil {
		return "", err
	}
	content, _ := os.ReadFile(installPath(s.paths))
	written := strings.TrimSpace(string(content))
	if id == "" {
		id = written
		if !installPattern().MatchString(id) {
			id = strings.ToLower(rand.Text()[:8])
		}
		if err := installSetting.Set(s.store, id); err != nil {
			return "", err
		}
	}
	if id == written {
		return id, nil
	}
	return id, privatefile.Write(installPath(s.paths), strings.NewReader(id+"\n"))
}

// tellStateLoss says once that the state was gone, and names what the install has on the engine.
func (s *supervisor) tellStateLoss(ctx context.Context, caller session.Caller, engine *docker.Engine) {
	if s.loss.Load() == nil {
		return
	}
	found, err := engine.Names(ctx)
	if err != nil {
		return
	}
	loss := s.loss.Swap(nil)
	if loss == nil {
		return
	}
	file, _ := stateNames(s.paths)
	text := file + " was gone, and forge has put it back with all its sessions. `forge down --purge` is the way to start afresh"
	if *loss == afresh {
		text = file + " was gone, and with it forge's records of sessions and verdicts. `forge list` still has your PRs, " +
			"and `docker cp CONTAINER:" + guestapi.Home + " .` copies the files of a session that was running"
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(found)) {
		names = append(names, engine.FullName(name))
	}
	if len(names) > 0 {
		text += "\nThis install's containers and volumes: " + strings.Join(names, ", ")
	}
	caller.Notice(text)
	if err := stateLossSetting.Delete(s.store); err != nil {
		s.log.Error("cannot record that the user was told", "error", err)
	}
}

// Usage says what the install's state holds under each slug. It needs no supervisor, and disturbs none.
func Usage(ctx context.Context, paths config.Paths) ([]model.Usage, error) {
	return store.ReadUsage(ctx, filepath.Join(paths.State, stateFile))
}

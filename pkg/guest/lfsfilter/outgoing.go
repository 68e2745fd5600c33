package lfsfilter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"forge/pkg/git"
	"forge/pkg/git/lfs"
)

const (
	// outgoingFolder has an empty file for each content that the forge lacks.
	outgoingFolder = "forge-outgoing"
	// batchRefs and batchBytes bound a push, unless it has a single file.
	batchRefs, batchBytes = 100, 1 << 30
	// keptSize is the most that stays in the store once the forge has it. So the versions of a large file do not fill the disk.
	keptSize = 1 << 20
)

func markPath(store lfs.Store, oid string) string {
	return filepath.Join(string(store), outgoingFolder, oid)
}

func markOutgoing(store lfs.Store, p lfs.Pointer) error {
	return git.WriteFile(string(store), filepath.Join(outgoingFolder, p.OID), "")
}

// Outgoing lists the content that the forge lacks, smallest first.
func Outgoing(store lfs.Store) (pointers []lfs.Pointer) {
	marks, _ := os.ReadDir(markPath(store, ""))
	for _, mark := range marks {
		if !lfs.IsOID(mark.Name()) {
			continue
		}
		if info, err := os.Stat(store.Path(lfs.Pointer{OID: mark.Name()})); err == nil {
			pointers = append(pointers, lfs.Pointer{OID: mark.Name(), Size: info.Size()})
		}
	}
	slices.SortStableFunc(pointers, func(a, b lfs.Pointer) int { return cmp.Compare(a.Size, b.Size) })
	return pointers
}

// Upload pushes a store's outgoing content to the forge.
type Upload struct {
	Store lfs.Store
	// URL takes the pushes, and Prefix begins the session's refs there.
	URL, Prefix string
	// Quick, unless it is 0, is how many bytes may go. Such an upload makes one push, and waits for no other upload.
	Quick int64
}

// Run costs one look at a folder if nothing is outgoing.
func (u Upload) Run(ctx context.Context) error {
	if len(Outgoing(u.Store)) == 0 {
		return nil
	}
	lock, err := os.Open(markPath(u.Store, ""))
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	how := syscall.LOCK_EX
	if u.Quick != 0 {
		how |= syscall.LOCK_NB
	}
	if err := syscall.Flock(int(lock.Fd()), how); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil
	} else if err != nil {
		return err
	}
	for rest := Outgoing(u.Store); len(rest) > 0; {
		batch := fitting(rest, cmp.Or(u.Quick, batchBytes))
		switch {
		case u.Quick != 0:
			return u.push(ctx, batch)
		case rest[0].Size > lfs.MaxSize:
			return fmt.Errorf("%s is too large to save. Delete it, and the git-lfs file that has this content", u.Store.Path(rest[0]))
		}
		batch = rest[:max(len(batch), 1)]
		if err := u.push(ctx, batch); err != nil {
			return err
		}
		rest = rest[len(batch):]
	}
	return nil
}

// fitting returns the first of pointers that one push of at most room bytes can take.
func fitting(pointers []lfs.Pointer, room int64) []lfs.Pointer {
	for i, p := range pointers {
		if room -= p.Size; room < 0 || i == batchRefs {
			return pointers[:i]
		}
	}
	return pointers
}

func (u Upload) push(ctx context.Context, batch []lfs.Pointer) error {
	if batch = slices.DeleteFunc(slices.Clone(batch), u.dropIfDamaged); len(batch) == 0 {
		return nil
	}
	// The lock makes the name safe, and the next push clears what a killed one has left.
	dir := filepath.Join(string(u.Store), "forge-carriers")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	repo := git.Runner{Dir: dir, Env: []string{"GIT_DIR=" + dir, "GIT_CONFIG_GLOBAL=" + os.DevNull}}
	if err := repo.Run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	prefix := lfs.RefPrefix(u.Prefix)
	if err := u.Store.WriteCarriers(ctx, repo, prefix, batch); err != nil {
		return err
	}
	if err := repo.Run(ctx, "-c", "pack.window=0", "push", "--quiet", "--", u.URL, prefix+"*:"+prefix+"*"); err != nil {
		return err
	}
	for _, p := range batch {
		_ = os.Remove(markPath(u.Store, p.OID))
		if p.Size > keptSize {
			_ = os.Remove(u.Store.Path(p))
		}
	}
	return nil
}

// dropIfDamaged removes content that a crash has cut short. A carrier is never overwritten, so it would keep the real one out.
func (u Upload) dropIfDamaged(p lfs.Pointer) bool {
	file, err := u.Store.Open(p)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	found, err := lfs.Hash(file)
	return err == nil && found != p && os.Remove(file.Name()) == nil
}

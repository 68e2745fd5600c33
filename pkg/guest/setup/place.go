package setup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
)

// Place implements guestapi.Place.
func (h *Home) Place(ctx context.Context, request guestapi.PlaceRequest) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.staged = ""
	if err := postdate(ctx, request.Dir, h.unpacked.newest); err != nil {
		return err
	}
	// What was installed in a folder of another commit's has no place here.
	for _, name := range h.unpacked.parents {
		folder := filepath.Join(h.Dir, name)
		if _, err := os.Lstat(folder); err != nil && strings.HasPrefix(folder, request.Dir+"/") {
			if err := os.RemoveAll(filepath.Join(h.staging(), name)); err != nil {
				return err
			}
		}
	}
	moved, err := merge(h.staging(), h.Dir)
	if err != nil {
		return err
	}
	moved = slices.DeleteFunc(moved, func(path string) bool { return !strings.HasPrefix(path, request.Dir+"/") })
	if request.Unbuilt {
		if moved, err = unbuild(moved); err != nil {
			return err
		}
	}
	var inCheckout []string
	for _, path := range moved {
		inCheckout = append(inCheckout, strings.TrimPrefix(path, request.Dir+"/"))
	}
	return errors.Join(
		os.RemoveAll(h.staging()), hide(ctx, request.Dir, inCheckout), h.linkVirtualEnv(request.Dir, request.Subfolder, inCheckout),
		backdate(ctx, request.Dir, h.surveyed[request.Fits]),
	)
}

// merge moves into one folder what it lacks of another, and returns the new paths. It follows no link.
func merge(from, into string) (moved []string, err error) {
	entries, err := os.ReadDir(from)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(into, entry.Name())
		there, err := os.Lstat(target)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			moved, err = append(moved, target), os.Rename(source, target)
		case err == nil && there.IsDir() && entry.IsDir() && entry.Name() != ".git":
			var below []string
			below, err = merge(source, target)
			moved = append(moved, below...)
		}
		if err != nil {
			return nil, err
		}
	}
	return moved, nil
}

// linkVirtualEnv chooses the nearest one at or above the agent's folder, or else the nearest to the top of the checkout.
func (h *Home) linkVirtualEnv(checkout, subfolder string, names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := os.Lstat(filepath.Join(checkout, name, "pyvenv.cfg"))
		return err != nil
	})
	if len(names) == 0 {
		return nil
	}
	rank := func(name string) int {
		depth := strings.Count(name, "/")
		if project, _ := filepath.Split(name); strings.HasPrefix(subfolder+"/", project) {
			return -depth
		}
		return depth
	}
	nearest := slices.MinFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return os.Symlink(filepath.Join(checkout, nearest), filepath.Join(h.Dir, strings.TrimPrefix(guestapi.VirtualEnv, guestapi.Home)))
}

package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
)

// Place implements guestapi.Place.
func (h *Home) Place(request guestapi.PlaceRequest) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.staged = ""
	moved, err := merge(h.staging(), h.Dir)
	if err != nil {
		return err
	}
	var inCheckout []string
	for _, path := range moved {
		if name, isInside := strings.CutPrefix(path, request.Dir+"/"); isInside {
			inCheckout = append(inCheckout, name)
		}
	}
	return errors.Join(
		os.RemoveAll(h.staging()), ignore(request.Dir, inCheckout), h.linkVirtualEnv(request.Dir, inCheckout),
		backdate(request.Dir, h.surveyed[request.Fits]),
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

// ignore keeps what the set-up has made out of checkpoints and PRs, even where the project's own rules would not.
func ignore(checkout string, names []string) error {
	const file = ".git/info/exclude"
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	before, _ := os.ReadFile(filepath.Join(checkout, file)) // #nosec G304 -- the sandbox's own
	rules := []string{string(before), "# What the set-up has installed."}
	for _, name := range names {
		rules = append(rules, "/"+literal.Replace(name))
	}
	return git.WriteFile(checkout, file, strings.Join(rules, "\n")+"\n")
}

// linkVirtualEnv chooses the one that is nearest to the top of the checkout.
func (h *Home) linkVirtualEnv(checkout string, names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := os.Lstat(filepath.Join(checkout, name, "pyvenv.cfg"))
		return err != nil
	})
	if len(names) == 0 {
		return nil
	}
	nearest := slices.MinFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return os.Symlink(filepath.Join(checkout, nearest), filepath.Join(h.Dir, strings.TrimPrefix(guestapi.VirtualEnv, guestapi.Home)))
}

// backdate makes inputs older than what was installed from them. Otherwise make and its like would install again.
func backdate(checkout string, inputs []string) error {
	past := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range inputs {
		path := filepath.Join(checkout, name)
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := os.Chtimes(path, past, past); err != nil {
			return err
		}
	}
	return nil
}

package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/filter"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
)

// Filters returns the clean filters that the user's git has for this repository.
func (s *Scratch) Filters(ctx context.Context) (filter.Drivers, error) {
	drivers := filter.Drivers{}
	err := worktree.Records(ctx, s.repo.Git, func(record string) error {
		key, command, _ := strings.Cut(record, "\n")
		drivers.Set(key, command)
		return nil
	}, "config", "-z", "--get-regexp", "^"+filter.Settings+"$")
	if git.Exited(err, 1) {
		err = nil
	}
	return drivers, err
}

// takeFilters lets the sandbox tell which paths have a filter here. It starts no program, since it is on the way to every start.
func (s *Snapshot) takeFilters(found settings, r *Repository) {
	if len(found.drivers) == 0 {
		return
	}
	home, _ := os.UserHomeDir()
	configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	global := cmp.Or(found.attributesFile, filepath.Join(configHome, "git", "attributes"))
	if rest, inHome := strings.CutPrefix(global, "~/"); inHome {
		global = filepath.Join(home, rest)
	} else if !filepath.IsAbs(global) {
		global = filepath.Join(r.Root, global)
	}
	s.Extras = cmp.Or(s.Extras, &model.Extras{})
	s.Extras.Filters = model.Filters{
		Drivers: strings.Join(found.drivers.Names(), "\n"),
		Global:  readAttributes(global),
		Info:    readAttributes(filepath.Join(r.CommonDir, "info", "attributes")),
	}
}

func readAttributes(file string) string {
	file, _ = filepath.EvalSymlinks(file)
	return string(readStart(file))
}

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

// readIgnore returns the ignore patterns that no commit holds. Without them, the agent's own .env
// would be saved, and git would overwrite the user's ignored one with it.
func readIgnore(ctx context.Context, repo git.Runner, commonDir string) string {
	home, _ := os.UserHomeDir()
	global, err := repo.Output(ctx, "config", "--path", "--get", "core.excludesFile")
	if err != nil {
		global = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
	}
	if !filepath.IsAbs(global) {
		global = filepath.Join(repo.Dir, global)
	}
	var patterns strings.Builder
	// The last pattern that matches wins, and git ranks the repository's own file higher.
	for _, file := range []string{global, filepath.Join(commonDir, "info", "exclude")} {
		file, _ = filepath.EvalSymlinks(file)
		content := string(readStart(file))
		if len(content) == startSize {
			// Half a pattern could match more than the whole.
			content = content[:strings.LastIndexByte(content, '\n')+1]
		}
		for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
			if strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns.WriteString(strings.TrimRight(line, "\r\n") + "\n")
			}
		}
	}
	return patterns.String()
}

func (s *Snapshot) takeIgnore(patterns string) {
	if patterns != "" {
		s.Extras = cmp.Or(s.Extras, &model.Extras{})
		s.Extras.Ignore = patterns
	}
}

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

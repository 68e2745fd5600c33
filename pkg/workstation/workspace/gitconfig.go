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
func (r *Repository) readIgnore(ctx context.Context) string {
	global, err := r.Git.Output(ctx, "config", "--path", "--get", "core.excludesFile")
	if err != nil {
		global = usualFile("ignore")
	}
	var patterns strings.Builder
	// The last pattern that matches wins, and git ranks the repository's own file higher.
	for _, file := range []string{global, filepath.Join(r.CommonDir, "info", "exclude")} {
		content := r.readGitFile(file)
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

// Filters returns the clean filters that the user's git has for this repository.
func (s *Scratch) Filters(ctx context.Context) (filter.Drivers, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.settings == nil {
		found, err := readSettings(ctx, s.repo.Git)
		if err != nil {
			return nil, err
		}
		s.settings = &found
	}
	return s.settings.drivers, nil
}

// filters lets the sandbox tell which paths have a filter here. It starts no program, since every start waits for it.
func (found settings) filters(r *Repository) model.Filters {
	if len(found.drivers) == 0 {
		return model.Filters{}
	}
	global := cmp.Or(found.attributesFile, usualFile("attributes"))
	if rest, inHome := strings.CutPrefix(global, "~/"); inHome {
		global = filepath.Join(os.Getenv("HOME"), rest)
	}
	return model.Filters{
		Drivers: strings.Join(found.drivers.Names(), "\n"),
		Global:  r.readGitFile(global),
		Info:    r.readGitFile(filepath.Join(r.CommonDir, "info", "attributes")),
	}
}

// hooks returns the folder of the user's hooks, if it is one of the worktree's.
func (found settings) hooks(r *Repository) string {
	dir := filepath.Clean(found.hooksPath)
	if filepath.IsAbs(dir) {
		dir, _ = r.relative(dir)
	}
	if first, _, _ := strings.Cut(dir, "/"); found.hooksPath == "" || !filepath.IsLocal(dir) || first == ".git" || first[0] == '~' {
		return ""
	}
	return dir
}

// usualFile is where git looks for one of the user's global files, unless a setting names another.
func usualFile(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "git", name)
}

// readGitFile returns the start of a file that git would read, following any link.
func (r *Repository) readGitFile(file string) string {
	if !filepath.IsAbs(file) {
		file = filepath.Join(r.Root, file)
	}
	file, _ = filepath.EvalSymlinks(file)
	return string(readStart(file))
}

// settings is what a snapshot needs of git's configuration.
type settings struct {
	// author is who commits in the sandbox.
	author model.Author
	// promisor is the remote that a partial clone's missing objects come from.
	promisor       string
	drivers        filter.Drivers
	attributesFile string
	hooksPath      string
}

func readSettings(ctx context.Context, repo git.Runner) (settings, error) {
	const keys = `^(user\.(name|email)|extensions\.partialclone|remote\..+\.promisor|core\.(attributesfile|hookspath)|` + filter.Settings + `)$`
	found := settings{drivers: filter.Drivers{}}
	var lastHooks string
	err := worktree.Records(ctx, repo, func(record string) error {
		switch key, value, _ := strings.Cut(record, "\n"); {
		case key == "user.name":
			found.author.Name = value
		case key == "user.email":
			found.author.Email = value
		case key == "extensions.partialclone":
			found.promisor = value
		case key == "core.attributesfile":
			found.attributesFile = value
		case key == "core.hookspath":
			// The last is the one with which forge turns hooks off for its own git.
			found.hooksPath, lastHooks = lastHooks, value
		case strings.HasPrefix(key, "filter."):
			found.drivers.Set(key, value)
		case value != "false":
			found.promisor = cmp.Or(found.promisor, key[len("remote."):len(key)-len(".promisor")])
		}
		return nil
	}, "config", "-z", "--get-regexp", keys)
	if git.Exited(err, 1) {
		err = nil
	}
	found.author.Name = cmp.Or(found.author.Name, "forge agent")
	found.author.Email = cmp.Or(found.author.Email, "agent@forge.invalid")
	return found, err
}

// Package inbox puts the supervisor's Overview in the terms of this machine: its folders, and commands for its shell.
package inbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/identity"
)

// Locate gives each path in an overview the folder that its repository has now, or none if something else has taken its place.
// The entries that can do nothing without their folder say so, and go last. It replaces the slices, so a shallow copy is enough.
func Locate(paths config.Paths, overview *api.Overview) {
	type place struct {
		folder string
		isGone bool
	}
	folders, found := identity.ReadFolders(paths), map[[2]string]place{}
	find := func(slug, last string) place {
		key := [2]string{slug, last}
		if _, known := found[key]; !known {
			folder := folderOf(folders, slug, last)
			found[key] = place{folder, !exists(folder)}
		}
		return found[key]
	}
	overview.Sessions, overview.Repositories = slices.Clone(overview.Sessions), slices.Clone(overview.Repositories)
	for i, session := range overview.Sessions {
		overview.Sessions[i].Path = find(session.Slug, session.Path).folder
	}
	for i, repo := range overview.Repositories {
		overview.Repositories[i].Path = find(repo.Slug, repo.Path).folder
	}
	var here, stranded []api.InboxEntry
	for _, entry := range overview.Entries {
		last, now := entry.Path, find(entry.Slug, entry.Path)
		switch entry.Path = now.folder; {
		case !now.isGone || !needsRepository(entry.Next):
			here = append(here, entry)
			continue
		case now.folder == "" && exists(last):
			entry.Why += ", but " + last + " now holds another clone. If it is of the same project, run `forge list` there"
		default:
			entry.Why += ", but its folder is gone. If it has moved, run `forge list` there"
		}
		stranded = append(stranded, entry)
	}
	overview.Entries = slices.Concat(here, stranded)
}

// folderOf keeps a folder that is gone, since a command fails there and says why.
func folderOf(folders identity.Moves, slug, last string) string {
	for _, folder := range []string{folders.Follow(slug, last), folders.Follow(slug, "")} {
		if !exists(folder) || folders.Holds(slug, folder) {
			return folder
		}
	}
	return ""
}

func exists(folder string) bool {
	_, err := os.Stat(folder)
	return err == nil
}

// needsRepository is false for the commands that find a session by its name alone.
func needsRepository(args []string) bool {
	return len(args) == 0 || !slices.Contains([]string{"allow", "attach", "logs", "send", "shell", "stop"}, args[0])
}

// Arguments adds to those of a forge command what makes it act on the repository at path, from any folder.
// There are none for a command that needs a path and has none, because it would act on the repository that it is run in.
func Arguments(path string, args ...string) []string {
	if needsRepository(args) && path == "" {
		return nil
	}
	if !needsRepository(args) && !exists(path) {
		return args
	}
	return slices.Concat(args, []string{"--repo", path})
}

// Command returns Arguments as text for a shell, or "" if there are none.
func Command(path string, args ...string) string {
	if args = Arguments(path, args...); args == nil {
		return ""
	}
	words := []string{"forge"}
	for _, arg := range args {
		words = append(words, ui.ShellWord(arg))
	}
	return strings.Join(words, " ")
}

// Next returns an entry's next command as text for a shell.
func Next(entry api.InboxEntry) string { return Command(entry.Path, entry.Next...) }

// Labels returns a short name for each repository, by its slug: its folder's name, with as many of the folders above
// as tell it from the others.
func Labels(repositories []api.RepositorySummary) map[string]string {
	labels := map[string]string{}
	for _, repo := range repositories {
		label := repo.Slug
		for depth := 1; repo.Path != "" && depth <= strings.Count(repo.Path, "/"); depth++ {
			end := lastFolders(repo.Path, depth)
			if !slices.ContainsFunc(repositories, func(other api.RepositorySummary) bool {
				return other.Slug != repo.Slug && cmp.Or(lastFolders(other.Path, depth), other.Slug) == end
			}) {
				label = end
				break
			}
		}
		labels[repo.Slug] = label
	}
	return labels
}

func lastFolders(path string, count int) string {
	folders := strings.Split(path, "/")
	return filepath.Join(folders[max(0, len(folders)-count):]...)
}

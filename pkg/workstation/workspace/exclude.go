package workspace

import (
	"path/filepath"
	"slices"
	"strings"
)

// exclusions are files and folders, named as git names them.
type exclusions []string

// relativeTo keeps the paths that lie below root, by their own name or through a link.
func relativeTo(root string, paths []string) exclusions {
	var inside exclusions
	for _, path := range paths {
		resolved, _ := filepath.EvalSymlinks(path)
		for _, name := range []string{path, resolved} {
			if relative, err := filepath.Rel(root, name); err == nil && relative != "." && filepath.IsLocal(relative) {
				inside = append(inside, filepath.ToSlash(relative))
			}
		}
	}
	return inside
}

func (e exclusions) cover(path string) bool {
	return slices.ContainsFunc(e, func(excluded string) bool {
		rest, found := strings.CutPrefix(path, excluded)
		return found && (rest == "" || rest[0] == '/')
	})
}

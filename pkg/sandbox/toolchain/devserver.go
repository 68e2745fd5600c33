package toolchain

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"
)

// DevCommand returns the command for bash that usually starts the dev server of the project in a folder of the worktree at dir.
// It is empty if there is none that forge knows. No text of the repository's is in it.
func DevCommand(dir, folder string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer func() { _ = root.Close() }()
	var files []string
	for _, above := range upFrom(folder) {
		entries, _ := os.ReadDir(path.Join(dir, above))
		for _, entry := range entries {
			files = append(files, path.Join(above, entry.Name()))
		}
	}
	s := newScan(root, folder, strings.Join(files, "\x00"))
	scripts := decode[struct{ Scripts map[string]string }](s, path.Join(folder, "package.json"), json.Unmarshal).Scripts
	names := []string{"dev", "serve", "start"}
	script := slices.IndexFunc(names, func(name string) bool { return scripts[name] != "" })
	if script < 0 {
		return ""
	}
	// A member of a workspace has its lockfile further up.
	owner := folder
	for _, lockfile := range nodeLockfiles {
		if found := s.named[lockfile.name]; len(found) > 0 {
			owner = found[0]
			break
		}
	}
	manifest := decode[packageJSON](s, path.Join(owner, "package.json"), json.Unmarshal)
	return s.packageManager(owner, manifest) + " run " + names[script]
}

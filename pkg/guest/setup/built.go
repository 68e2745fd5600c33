package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A set-up may build from the source as well as install, and tests load such code without building it again.
// These are the patterns of the files that each kind is built from.
var (
	scriptSources = strings.Fields("*.js *.mjs *.cjs *.jsx *.ts *.mts *.cts *.tsx *.vue *.svelte *.coffee *.json *.css *.scss")
	nativeSources = strings.Fields("*.c *.cc *.cpp *.cxx *.h *.hh *.hpp *.pyx *.pxd *.pxi *.rs *.f *.f90 *.zig CMakeLists.txt")
	pythonSources = []string{"*.py"}
)

// Built implements guestapi.Built.
func (h *Home) Built(checkout string) (sources []string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	err = filepath.WalkDir(checkout, func(path string, entry fs.DirEntry, err error) error {
		isNew := !h.marked[strings.TrimPrefix(path, h.Dir+"/")]
		if err == nil && isNew {
			sources = union(sources, sourcesOf(path))
		}
		if err == nil && entry.IsDir() && (isNew || entry.Name() == ".git") {
			return fs.SkipDir
		}
		return err
	})
	return sources, err
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// sourcesOf returns the patterns for the code at or below a path that the set-up has made.
// It leaves out dependencies, and hidden files, which are tools' own.
func sourcesOf(top string) []string {
	var script, native, python []string
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := strings.HasPrefix(entry.Name(), ".")
		switch {
		case entry.IsDir() && (isHidden || holdsDependencies(path)):
			python = union(python, localDistributions(path))
			return fs.SkipDir
		case entry.IsDir() && strings.HasSuffix(path, "/build/reports"):
			return fs.SkipDir // Gradle's pages have scripts.
		case entry.IsDir() || isHidden:
		case slices.Contains([]string{".js", ".mjs", ".cjs"}, filepath.Ext(path)):
			script = scriptSources
		case slices.Contains([]string{".so", ".node", ".wasm"}, filepath.Ext(path)):
			native = nativeSources
		}
		return nil
	})
	return slices.Concat(script, native, python)
}

// unbuild removes what a set-up has built at the paths that it made, and returns those that are left.
func unbuild(tops []string) (left []string, err error) {
	for _, top := range tops {
		if sourcesOf(top) != nil {
			err = errors.Join(err, os.RemoveAll(top))
		} else {
			left = append(left, top)
		}
	}
	if len(left) == len(tops) {
		return left, err
	}
	// With these records, tsc, pnpm and Yarn would not make again what is gone.
	isRecord := func(name string) bool {
		return filepath.Ext(name) == ".tsbuildinfo" || strings.HasPrefix(name, ".pnpm-workspace-state") ||
			slices.Contains([]string{".yarn-state.yml", "install-state.gz", "build-state.yml"}, name)
	}
	for _, top := range left {
		err = errors.Join(err, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && isRecord(entry.Name()) {
				return os.Remove(path) // #nosec G122 -- the sandbox's own
			}
			return err
		}))
	}
	return left, err
}

// localDistributions is sourcesOf for what a Python environment has installed from folders.
func localDistributions(folder string) (sources []string) {
	environment := os.DirFS(folder)
	origins, _ := fs.Glob(environment, "lib/python*/site-packages/*.dist-info/direct_url.json")
	for _, name := range origins {
		var origin struct {
			Folder *struct{ Editable bool } `json:"dir_info"`
		}
		if content, _ := fs.ReadFile(environment, name); json.Unmarshal(content, &origin) != nil || origin.Folder == nil {
			continue
		}
		if !origin.Folder.Editable {
			sources = union(sources, pythonSources)
		}
		if files, _ := fs.ReadFile(environment, filepath.Dir(name)+"/RECORD"); bytes.Contains(files, []byte(".so,")) {
			sources = union(sources, nativeSources)
		}
	}
	return sources
}

package toolchain

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

type packageJSON struct {
	PackageManager string
	Engines        lenient[map[string]string]
	Volta          lenient[map[string]string]
	DevEngines     struct {
		Runtime, PackageManager oneOrMany[struct{ Name, Version string }]
	}
	// Workspaces is a list, or a table that has the list.
	Workspaces json.RawMessage

	Dependencies, DevDependencies, OptionalDependencies map[string]json.RawMessage
}

// lenient is empty if the JSON has another shape, as that of old packages may.
type lenient[T any] struct{ value T }

func (l *lenient[T]) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, &l.value)
	return nil
}

type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(list))
}

// nodeLockfiles are in the order in which they decide, where package.json names no manager.
var nodeLockfiles = []struct{ name, tool string }{
	{"pnpm-lock.yaml", model.PNPM}, {"bun.lock", model.Bun}, {"bun.lockb", model.Bun}, {"yarn.lock", model.Yarn},
	{"package-lock.json", model.NPM}, {"npm-shrinkwrap.json", model.NPM},
}

func (s *scan) node() {
	folders := s.folders("package.json")
	var lockfiles []string
	for _, lockfile := range nodeLockfiles {
		lockfiles = append(lockfiles, lockfile.name)
	}
	projects := s.projects(folders, s.workspaceMembers, lockfiles...)
	for _, folder := range folders {
		isProject := slices.Contains(projects, folder)
		if !isProject && !holds(folder, s.start) {
			continue
		}
		manifest := decode[packageJSON](s, path.Join(folder, "package.json"), json.Unmarshal)
		s.want(model.Node, folder, "package.json")
		s.pin(model.Node, folder, "package.json", manifest.Volta.value[model.Node])
		s.bound(model.Node, folder, "package.json", manifest.Engines.value[model.Node])
		for _, runtime := range manifest.DevEngines.Runtime {
			if runtime.Name == model.Node || runtime.Name == model.Bun {
				s.bound(runtime.Name, folder, "package.json", runtime.Version)
			}
		}
		if isProject {
			s.nodeProject(folder, manifest, len(s.workspaceMembers(folder)) > 0)
		}
	}
}

// workspaceMembers returns patterns from the top of the repository.
func (s *scan) workspaceMembers(folder string) (patterns []string) {
	manifest := decode[packageJSON](s, path.Join(folder, "package.json"), json.Unmarshal)
	type members struct{ Packages []string }
	listed := decode[members](s, path.Join(folder, "pnpm-workspace.yaml"), func(data []byte, into any) error {
		return yaml.Unmarshal(data, into)
	})
	if listed.Packages == nil && json.Unmarshal(manifest.Workspaces, &listed.Packages) != nil {
		_ = json.Unmarshal(manifest.Workspaces, &listed)
	}
	for _, member := range listed.Packages {
		rest := strings.TrimPrefix(member, "!")
		patterns = append(patterns, strings.TrimSuffix(member, rest)+path.Join(folder, rest))
	}
	return patterns
}

// packageManager goes by what package.json names, then by the lockfiles.
func (s *scan) packageManager(folder string, manifest packageJSON) string {
	named, _, _ := strings.Cut(manifest.PackageManager, "@")
	candidates := []string{strings.ToLower(named)}
	for _, manager := range manifest.DevEngines.PackageManager {
		candidates = append(candidates, manager.Name)
	}
	for _, lockfile := range nodeLockfiles {
		if s.has(folder, lockfile.name) {
			candidates = append(candidates, lockfile.tool)
		}
	}
	if s.has(folder, "pnpm-workspace.yaml") {
		candidates = append(candidates, model.PNPM)
	}
	for _, name := range candidates {
		if model.ToolNamed(name).Language == model.Node {
			return name
		}
	}
	return model.NPM
}

var (
	pnpmFormat = pattern.Lazy(`(?m)^lockfileVersion: ['"]?(\d+\.?\d*)`)
	yarnFormat = pattern.Lazy(`(?m)^__metadata:\n\s+version: (\d+)`)
)

// managerVersions records what a project says of its package manager's version.
func (s *scan) managerVersions(tool, folder string, manifest packageJSON) {
	if named, release, _ := strings.Cut(manifest.PackageManager, "@"); strings.EqualFold(named, tool) {
		release, _, _ = strings.Cut(release, "+")
		s.pin(tool, folder, "package.json", release)
	} else {
		s.pin(tool, folder, "package.json", manifest.Volta.value[tool])
	}
	for _, manager := range manifest.DevEngines.PackageManager {
		within := parseRange(manager.Version, false)
		// npm enforces this range, and not that of engines. Today's Nodes come with 10 or 11.
		if manager.Name == tool && (tool != model.NPM || !within.allows(version{10, 0, 0}) || !within.allows(version{11, 0, 0})) {
			s.bound(tool, folder, "package.json", manager.Version)
		}
	}
	if tool == model.NPM {
		return // Unless a version is chosen, it is the one that comes with Node.
	}
	s.want(tool, folder, "package.json")
	s.bound(tool, folder, "package.json", manifest.Engines.value[tool])
	switch tool {
	case model.PNPM:
		format := submatch(pnpmFormat(), s.head(path.Join(folder, "pnpm-lock.yaml")))
		writers := map[string]string{"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8", "9.0": ">=9"}
		s.bound(tool, folder, "pnpm-lock.yaml", writers[format])
	case model.Yarn:
		if format := submatch(yarnFormat(), s.head(path.Join(folder, "yarn.lock"))); format != "" {
			writers := map[string]string{"4": "2", "5": "3", "6": "3"}
			s.bound(tool, folder, "yarn.lock", cmp.Or(writers[format], ">=4"))
		}
	}
}

func (s *scan) nodeProject(folder string, manifest packageJSON, isWorkspace bool) {
	tool := s.packageManager(folder, manifest)
	s.managerVersions(tool, folder, manifest)
	locked := false
	for _, lockfile := range nodeLockfiles {
		locked = locked || lockfile.tool == tool && s.has(folder, lockfile.name)
	}
	if !locked && !isWorkspace && len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.OptionalDependencies) == 0 {
		return
	}
	commands := map[string][2]string{
		model.NPM:  {"npm ci", "npm install --no-package-lock"},
		model.PNPM: {"pnpm install --frozen-lockfile", "pnpm install --no-frozen-lockfile"},
		model.Yarn: {"yarn install --frozen-lockfile", "yarn install --no-lockfile"},
		// Bun leaves in place what is no longer needed.
		model.Bun: {"rm -rf node_modules && bun install --frozen-lockfile", "rm -rf node_modules && bun install --no-save"},
	}[tool]
	isModernYarn := tool == model.Yarn && (yarnFormat().MatchString(s.head(path.Join(folder, "yarn.lock"))) ||
		slices.Compare(parseVersion(strings.TrimPrefix(manifest.PackageManager, "yarn@")), version{2}) >= 0)
	if isModernYarn {
		commands = [2]string{"yarn install --immutable", "yarn install --no-immutable"}
	}
	if locked {
		s.install(tool, folder, commands[0])
	} else {
		s.install(tool, folder, commands[1])
	}
}

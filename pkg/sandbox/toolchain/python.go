package toolchain

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

// names is a table of TOML of which only the keys matter.
type names map[string]any

type pyproject struct {
	Project *struct {
		Name           string
		RequiresPython string `toml:"requires-python"`
		Extras         names  `toml:"optional-dependencies"`
		Dependencies   []string
	}
	BuildSystem *struct{} `toml:"build-system"`
	Groups      names     `toml:"dependency-groups"`
	Tool        struct {
		UV *struct {
			RequiredVersion string `toml:"required-version"`
			Workspace       *workspace
		}
		Poetry *struct {
			Name           string
			Packages       []names
			RequiresPoetry string `toml:"requires-poetry"`
			Dependencies   struct{ Python string }
			Group, Extras  names
		}
	}
}

// forTests are the names of the groups, extras and requirements files that tests need.
var forTests = []string{"dev", "develop", "development", "test", "tests", "testing"}

// testOptions gives flag to each of the names that tests need.
func testOptions(flag string, tables ...names) (options string) {
	for _, name := range forTests {
		if slices.ContainsFunc(tables, func(table names) bool { return table[name] != nil }) {
			options += " " + flag + " " + name
		}
	}
	return options
}

var (
	pipfilePython = pattern.Lazy(`(?m)^\s*python_(?:full_)?version\s*=\s*["']([^"'\n]+)`)
	setupPython   = pattern.Lazy(`(?m)^[^#\n]*\bpython_requires\s*=\s*["']?([<>=!~][^"'\n#]+)`)
	// An extra is a key of a dictionary in setup.py, and begins a line in setup.cfg.
	setupExtras = pattern.Lazy(`(?m)(?:["']|^)(dev|develop|development|tests?|testing)(?:["']\s*:|\s*=)`)
)

func (s *scan) python() {
	manifests := map[string]pyproject{}
	lockfiles := []string{"uv.lock", "poetry.lock", "Pipfile", "requirements.txt"}
	var folders []string
	all := s.folders(slices.Concat(lockfiles, []string{"pyproject.toml", "setup.py", "setup.cfg"}, requirementsFiles())...)
	for _, folder := range s.few(all) {
		manifest := decode[pyproject](s, path.Join(folder, "pyproject.toml"), toml.Unmarshal)
		manifests[folder] = manifest
		s.want(model.Python, folder, "")
		// Many a pyproject.toml has only the settings of a linter.
		if s.isPythonPackage(folder, manifest) || manifest.Groups != nil || manifest.Tool.UV != nil ||
			s.has(folder, lockfiles...) || len(s.requirements(folder)) > 0 {
			folders = append(folders, folder)
		}
	}
	membersOf := func(folder string) []string {
		return orZero(orZero(manifests[folder].Tool.UV).Workspace).patterns(folder)
	}
	projects := s.projects(folders, membersOf, lockfiles...)
	var members []string
	for _, folder := range folders {
		if slices.Contains(projects, folder) {
			members = append(members, membersOf(folder)...)
			s.pythonProject(folder, manifests[folder])
		} else if !isMember(members, folder) {
			continue
		}
		s.pythonVersions(folder, manifests[folder])
	}
}

func (s *scan) isPythonPackage(folder string, manifest pyproject) bool {
	return manifest.Project != nil || manifest.Tool.Poetry != nil || s.has(folder, "setup.py") || s.hasSetupOptions(folder)
}

func (s *scan) hasSetupOptions(folder string) bool {
	return strings.Contains(s.text(path.Join(folder, "setup.cfg")), "[options]")
}

func (s *scan) pythonVersions(folder string, manifest pyproject) {
	s.bound(model.Python, folder, "pyproject.toml", orZero(manifest.Project).RequiresPython)
	s.bound(model.Python, folder, "pyproject.toml", orZero(manifest.Tool.Poetry).Dependencies.Python)
	for _, name := range []string{"setup.py", "setup.cfg"} {
		s.bound(model.Python, folder, name, submatch(setupPython(), s.text(path.Join(folder, name))))
	}
	s.pin(model.Python, folder, "Pipfile", submatch(pipfilePython(), s.text(path.Join(folder, "Pipfile"))))
}

func (s *scan) pythonProject(folder string, manifest pyproject) {
	switch {
	case s.has(folder, "uv.lock"), manifest.Tool.UV != nil && !s.has(folder, "poetry.lock", "Pipfile", "requirements.txt"):
		s.uv(folder, manifest)
	case s.has(folder, "poetry.lock"), manifest.Tool.Poetry != nil:
		s.poetry(folder, manifest)
	case s.has(folder, "Pipfile"):
		option := "--skip-lock"
		if s.has(folder, "Pipfile.lock") {
			option = "--deploy"
		}
		s.install(model.Python, folder, newVenv+" && .venv/bin/pip install pipenv && .venv/bin/pipenv install --dev "+option)
	default:
		s.pip(folder, manifest)
	}
}

func (s *scan) uv(folder string, manifest pyproject) {
	settings := orZero(manifest.Tool.UV)
	s.want(model.UV, folder, "pyproject.toml")
	s.bound(model.UV, folder, "pyproject.toml", settings.RequiredVersion)
	command := "uv sync"
	if s.has(folder, "uv.lock") {
		command += " --locked"
	}
	if settings.Workspace != nil {
		command += " --all-packages"
	}
	command += testOptions("--group", manifest.Groups) + testOptions("--extra", orZero(manifest.Project).Extras)
	s.install(model.UV, folder, command)
}

func (s *scan) poetry(folder string, manifest pyproject) {
	project, settings := orZero(manifest.Project), orZero(manifest.Tool.Poetry)
	s.want(model.Poetry, folder, "pyproject.toml")
	s.bound(model.Poetry, folder, "pyproject.toml", settings.RequiresPoetry)
	command := newVenv
	if !s.has(folder, "poetry.lock") {
		command += " && poetry lock"
	}
	command += " && poetry install" + testOptions("--with", manifest.Groups, settings.Group) +
		testOptions("--extras", project.Extras, settings.Extras)
	// Poetry 2 fails on an application that has no package of its own name.
	module := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(cmp.Or(project.Name, settings.Name)))
	hasPackage := slices.ContainsFunc([]string{module, module + ".py", "src/" + module, "src/" + module + ".py"},
		func(name string) bool { return s.exists(path.Join(folder, name)) })
	if !hasPackage && settings.Packages == nil {
		command += " --no-root"
	}
	s.install(model.Poetry, folder, command)
}

func orZero[T any](table *T) T { return *cmp.Or(table, new(T)) }

// newVenv starts afresh, because pip removes nothing that is no longer needed. Poetry and Pipenv use a .venv that they find.
const newVenv = "python -m venv --clear .venv"

// pip makes several calls, because one hash makes pip require them of all else in its call.
func (s *scan) pip(folder string, manifest pyproject) {
	const install = " && .venv/bin/pip install"
	var calls, unhashed, included string
	for _, file := range s.requirements(folder) {
		files, hashed := s.includes(path.Join(folder, file))
		for _, other := range slices.DeleteFunc(files[1:], pattern.PathEnds(Inputs())) {
			included += " " + shellWord(other)
		}
		if hashed {
			calls += install + " -r " + file
		} else {
			unhashed += " -r " + file
		}
	}
	command := newVenv
	if groups := testOptions("--group", manifest.Groups); groups != "" {
		command += " --upgrade-deps" // The pip of an older Python knows no groups.
		unhashed += groups
	}
	if unhashed != "" {
		calls += install + unhashed
	}
	project := orZero(manifest.Project)
	extras := testOptions("--extra", project.Extras)
	switch {
	case s.has(folder, "setup.py"), manifest.BuildSystem != nil && s.isPythonPackage(folder, manifest),
		s.hasSetupOptions(folder) && s.has(folder, "pyproject.toml"):
		calls += install + " -e " + s.editable(folder, project.Extras)
	case s.hasSetupOptions(folder):
		s.unread = append(s.unread, "pip cannot install "+path.Join(folder, "setup.cfg")+" with no pyproject.toml or setup.py beside it")
	case len(project.Dependencies) > 0 || extras != "":
		// This is an application, which may not build. pip cannot read its dependencies without building it.
		calls += install + " uv && .venv/bin/uv pip install -r pyproject.toml" + extras
	}
	if included != "" {
		calls += " && :" + included // A set-up runs again when a file that its command names has changed.
	}
	if calls == "" {
		command = ""
	}
	s.install(model.Python, folder, command+calls)
}

var includeLine = pattern.Lazy(`(?m)^[ \t]*(?:-[rc]|--requirement|--constraint)[ \t=]*["']?([\w.][\w./@+-]*)["']?(?:\s|$)`)

// includes lists a file of requirements and then all that it includes, and reports whether any has a hash.
func (s *scan) includes(file string) (files []string, hashed bool) {
	files = []string{file}
	for i := 0; i < len(files); i++ {
		text, _ := readText(s.root, s.target(files[i]), maxFile)
		hashed = hashed || strings.Contains(text, "--hash")
		for _, match := range includeLine().FindAllStringSubmatch(text, maxFolders) {
			if other := path.Join(path.Dir(files[i]), match[1]); !slices.Contains(files, other) && len(files) < maxFolders {
				files = append(files, other)
			}
		}
	}
	return files, hashed
}

// editable names the package in a folder to pip, with the extras that its tests need.
func (s *scan) editable(folder string, declared names) string {
	extras := maps.Collect(maps.All(declared))
	for _, name := range []string{"setup.py", "setup.cfg"} {
		_, listed, _ := strings.Cut(s.text(path.Join(folder, name)), "extras_require")
		for _, match := range setupExtras().FindAllStringSubmatch(listed, -1) {
			extras[match[1]] = true
		}
	}
	if wanted := strings.Fields(testOptions("", extras)); len(wanted) > 0 {
		return "'.[" + strings.Join(wanted, ",") + "]'"
	}
	return "."
}

// requirements lists a folder's files of them, for the project and for its tests.
func (s *scan) requirements(folder string) []string {
	return slices.DeleteFunc(requirementsFiles(), func(file string) bool { return !s.has(folder, file) })
}

func requirementsFiles() []string {
	files := []string{"requirements.txt", "requirements/base.txt", "requirements/local.txt",
		"test/requirements.txt", "tests/requirements.txt"}
	for _, name := range forTests {
		files = append(files, "requirements-"+name+".txt", "requirements_"+name+".txt", "requirements."+name+".txt",
			name+"-requirements.txt", name+"_requirements.txt", "requirements/"+name+".txt")
	}
	return files
}

package toolchain

import (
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
		RequiresPython string `toml:"requires-python"`
		Extras         names  `toml:"optional-dependencies"`
	}
	Groups names `toml:"dependency-groups"`
	Tool   struct {
		UV *struct {
			RequiredVersion string `toml:"required-version"`
		}
		Poetry *struct {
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
	all := s.folders(slices.Concat(lockfiles, []string{"pyproject.toml", "setup.py", "requirements-dev.txt"})...)
	if len(all) == 0 && len(s.requirements(".")) > 0 {
		all = []string{"."}
	}
	for _, folder := range s.few(all) {
		manifest := decode[pyproject](s, path.Join(folder, "pyproject.toml"), toml.Unmarshal)
		manifests[folder] = manifest
		s.pythonVersions(folder, manifest)
		// Many a pyproject.toml has only the settings of a linter.
		if s.isPythonPackage(folder, manifest) || manifest.Groups != nil || manifest.Tool.UV != nil ||
			s.has(folder, lockfiles...) || len(s.requirements(folder)) > 0 {
			folders = append(folders, folder)
		}
	}
	for _, folder := range s.projects(folders, lockfiles...) {
		s.pythonProject(folder, manifests[folder])
	}
}

func (s *scan) isPythonPackage(folder string, manifest pyproject) bool {
	return manifest.Project != nil || manifest.Tool.Poetry != nil || s.has(folder, "setup.py") ||
		strings.Contains(s.text(path.Join(folder, "setup.cfg")), "[options]")
}

func (s *scan) pythonVersions(folder string, manifest pyproject) {
	s.want(model.Python, folder, "")
	if manifest.Project != nil {
		s.bound(model.Python, folder, "pyproject.toml", manifest.Project.RequiresPython)
	}
	if poetry := manifest.Tool.Poetry; poetry != nil {
		s.bound(model.Python, folder, "pyproject.toml", poetry.Dependencies.Python)
	}
	for _, name := range []string{"setup.py", "setup.cfg"} {
		s.bound(model.Python, folder, name, submatch(setupPython(), s.text(path.Join(folder, name))))
	}
	s.pin(model.Python, folder, "Pipfile", submatch(pipfilePython(), s.text(path.Join(folder, "Pipfile"))))
}

func (s *scan) pythonProject(folder string, manifest pyproject) {
	var extras names
	if manifest.Project != nil {
		extras = manifest.Project.Extras
	}
	uv, poetry := manifest.Tool.UV, manifest.Tool.Poetry
	switch {
	case s.has(folder, "uv.lock"), uv != nil && !s.has(folder, "poetry.lock", "Pipfile", "requirements.txt"):
		s.want(model.UV, folder, "pyproject.toml")
		if uv != nil {
			s.bound(model.UV, folder, "pyproject.toml", uv.RequiredVersion)
		}
		command := "uv sync"
		if s.has(folder, "uv.lock") {
			command += " --locked"
		}
		if strings.Contains(s.text(path.Join(folder, "pyproject.toml")), "[tool.uv.workspace]") {
			command += " --all-packages"
		}
		s.install(model.UV, folder, command+testOptions("--group", manifest.Groups)+testOptions("--extra", extras))
	case s.has(folder, "poetry.lock"), poetry != nil:
		s.want(model.Poetry, folder, "pyproject.toml")
		options := testOptions("--with", manifest.Groups) + testOptions("--extras", extras)
		if poetry != nil {
			s.bound(model.Poetry, folder, "pyproject.toml", poetry.RequiresPoetry)
			options = testOptions("--with", manifest.Groups, poetry.Group) + testOptions("--extras", extras, poetry.Extras)
		}
		command := newVenv
		if !s.has(folder, "poetry.lock") {
			command += " && poetry lock"
		}
		s.install(model.Poetry, folder, command+" && poetry install"+options)
	case s.has(folder, "Pipfile"):
		option := "--skip-lock"
		if s.has(folder, "Pipfile.lock") {
			option = "--deploy"
		}
		s.install(model.Python, folder, newVenv+" && .venv/bin/pip install pipenv && .venv/bin/pipenv install --dev "+option)
	default:
		s.pip(folder, manifest, extras)
	}
}

// newVenv starts afresh, because pip removes nothing that is no longer needed. Poetry and Pipenv use a .venv that they find.
const newVenv = "python -m venv --clear .venv"

func (s *scan) pip(folder string, manifest pyproject, extras names) {
	var options string
	for _, file := range s.requirements(folder) {
		options += " -r " + file
	}
	if s.isPythonPackage(folder, manifest) {
		extras = maps.Collect(maps.All(extras))
		for _, name := range []string{"setup.py", "setup.cfg"} {
			_, listed, _ := strings.Cut(s.text(path.Join(folder, name)), "extras_require")
			for _, match := range setupExtras().FindAllStringSubmatch(listed, -1) {
				extras[match[1]] = true
			}
		}
		target := "."
		if wanted := strings.Fields(testOptions("", extras)); len(wanted) > 0 {
			target = "'.[" + strings.Join(wanted, ",") + "]'"
		}
		options += " -e " + target
	}
	command := newVenv
	if groups := testOptions("--group", manifest.Groups); groups != "" {
		command += " --upgrade-deps" // The pip of an older Python knows no groups.
		options += groups
	}
	if options != "" {
		s.install(model.Python, folder, command+" && .venv/bin/pip install"+options)
	}
}

// requirements lists a folder's files of them, for the project and for its tests.
func (s *scan) requirements(folder string) []string {
	files := []string{"requirements.txt", "requirements/base.txt", "test/requirements.txt", "tests/requirements.txt"}
	for _, name := range forTests {
		files = append(files, "requirements-"+name+".txt", "requirements_"+name+".txt", "requirements."+name+".txt",
			name+"-requirements.txt", name+"_requirements.txt", "requirements/"+name+".txt")
	}
	return slices.DeleteFunc(files, func(file string) bool { return !s.has(folder, file) })
}

package toolchain

import (
	"os/exec"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/text/pattern"
)

const hasDependency = `{"devDependencies": {"a": "1"}}`

func optionally(folders, command string) string {
	return "for dir in " + folders + `; do (cd "$dir" && ` + command + `) || echo "forge: going on without $dir, whose install failed"; done`
}

var cargo = compiling("cargo fetch", "cargo test --no-run")

var installs = []struct {
	want  string
	files files
}{
	{"", files{"package.json": "{}", "go.mod": "module m", "CMakeLists.txt": "", "pyproject.toml": "[tool.ruff]"}},
	{"", files{"go.mod": "require a v1", "vendor/modules.txt": ""}},
	{"npm install --no-package-lock", files{"package.json": hasDependency, "types/package.json": hasDependency}},
	{"npm ci", files{
		"package.json": `{"workspaces": ["packages/*"]}`, "package-lock.json": "", "packages/a/package.json": "", "packages/a/package-lock.json": "",
	}},
	{"yarn install --frozen-lockfile", files{"package.json": `{"workspaces": {"packages": ["a/**"]}}`, "yarn.lock": "", "a/b/c/package.json": "", "a/b/c/yarn.lock": ""}},
	{"yarn install --immutable", files{"package.json": `{"packageManager": "yarn@4.1.0"}`, "yarn.lock": ""}},
	{"rm -rf node_modules && bun install --frozen-lockfile", files{"package.json": "", "bun.lockb": ""}},
	{"uv sync --locked --group tests --extra dev", files{
		"pyproject.toml": "[project.optional-dependencies]\ndev = []\ngpu = []\n[dependency-groups]\ntests = []\ndocs = []\n", "uv.lock": "",
	}},
	{"uv sync --locked --all-packages", files{"pyproject.toml": "[tool.uv.workspace]\n", "uv.lock": "", "a/pyproject.toml": "[project]\nname = 'a'"}},
	{newVenv + " && poetry install --with test", files{"pyproject.toml": "[tool.poetry.group.test]\noptional = true\n", "poetry.lock": ""}},
	{newVenv + " && poetry lock && poetry install --no-root", files{"pyproject.toml": "[tool.poetry]\nname = 'An-App'\n"}},
	{newVenv + " && poetry lock && poetry install", files{"pyproject.toml": "[tool.poetry]\nname = 'An-App'\n", "an_app.py": ""}},
	{newVenv + " && .venv/bin/pip install -r requirements.txt -r tests/requirements.txt", files{"requirements.txt": "", "tests/requirements.txt": ""}},
	{newVenv + " && .venv/bin/pip install -e '.[test]'", files{"setup.py": "setup(extras_require={'test': ['pytest']})"}},
	{newVenv + " --upgrade-deps && .venv/bin/pip install --group dev", files{"pyproject.toml": "[project]\nname = 'a'\n[dependency-groups]\ndev = []\n"}},
	{newVenv + " && .venv/bin/pip install -r requirements.txt && .venv/bin/pip install -r requirements-dev.txt && .venv/bin/pip install -e .", files{
		"pyproject.toml": "[project]\nname = 'a'\n[build-system]\n", "requirements.txt": "a==1 --hash=sha256:0", "requirements-dev.txt": "b",
	}},
	{newVenv + " && .venv/bin/pip install uv && .venv/bin/uv pip install -r pyproject.toml --extra test", files{
		"pyproject.toml": "[project]\ndependencies = ['a']\n[project.optional-dependencies]\ntest = ['b']\n",
	}},
	{"uv sync --locked --all-packages", files{
		"pyproject.toml": "[tool.uv.workspace]\nmembers = ['core']", "uv.lock": "", "core/pyproject.toml": "[project]", "core/uv.lock": "",
	}},
	{"(cd a && " + newVenv + " && .venv/bin/pip install -r requirements.txt && : deps/base.txt deps/pins.in)", files{
		"a/requirements.txt": "-r ../deps/base.txt # why\r\n-r https://a.example/b\n", "deps/base.txt": "--constraint=pins.in\n-r base.txt", "deps/pins.in": "a",
	}},
	{"(cd a && " + newVenv + " && .venv/bin/pip install -r requirements/base.txt -r requirements/local.txt)", files{"a/requirements/base.txt": "", "a/requirements/local.txt": ""}},
	{"(cd api && " + newVenv + " && .venv/bin/pip install -r requirements.txt)", files{"pyproject.toml": "[tool.ruff]", "api/requirements.txt": ""}},
	{compiling(goDownload, "go test -exec true ./..."), files{"go.mod": "require a v1"}},
	{compiling(goDownload, "go test -exec true $(go list -m -f {{.Dir}}/...)"), files{"go.work": "", "a/go.mod": "require a v1", "b/go.mod": "require a v1"}},
	{"", files{"CMakeLists.txt": "", "support/build.gradle": "", "testing/a/requirements.txt": "", "{{a}}/Gemfile": ""}},
	{optionally("bindings/utils", cargo), files{"CMakeLists.txt": "", "bindings/utils/Cargo.toml": ""}},
	{cargo, files{"Cargo.toml": "", "fuzz/Cargo.toml": ""}},
	{`for dir in a b; do (cd "$dir" && ` + compiling("cargo fetch --locked", "cargo test --no-run") + `) || exit; done`, files{
		"a/Cargo.toml": "", "a/Cargo.lock": "", "b/Cargo.toml": "", "b/Cargo.lock": "",
	}},
	{"BUNDLE_FROZEN=true bundle install", files{"Gemfile": "", "Gemfile.lock": ""}},
	{"pnpm install --frozen-lockfile && " + optionally("packages/old", "npm ci"), files{
		"package.json": "", "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n  - '!packages/old'\n",
		"packages/a/package.json": hasDependency, "packages/old/package.json": "", "packages/old/package-lock.json": "",
	}},
}

func TestTheCommandThatLockfilesImply(t *testing.T) {
	for _, c := range installs {
		if got := committed(t, ".", c.files).InstallCommand(nil); got != c.want {
			t.Errorf("%q:\n got %s\nwant %s", c.files, got, c.want)
		}
	}
}

func TestOnlyTheLanguagesThatTheUserNamesAreInstalled(t *testing.T) {
	project := committed(t, ".", files{"package.json": "", "pnpm-lock.yaml": "", "Cargo.toml": ""})
	if got := project.InstallCommand([]string{"node@22"}); got != "pnpm install --frozen-lockfile" {
		t.Error(got)
	}
	if got := project.InstallCommand([]string{}); got != "" {
		t.Error(got)
	}
}

func TestEveryManifestIsAnInput(t *testing.T) {
	for file := range strings.FieldsSeq(`buildSrc/src/main/kotlin/Deps.kt buildSrc/src/main/java/com/a/b/c/Deps.java
		build-logic/a/src/main/kotlin/A.kt versions.props gradle/libs.toml a/requirements/b/c.txt .yarn/releases/yarn.cjs
		.yarn/plugins/@yarnpkg/a.cjs patches/@a/b.patch patches/a.diff Gemfile.local .cargo/config db/a.prisma binding.gyp`) {
		if !pattern.PathEnds(Inputs())(file) {
			t.Errorf("%s is no input", file)
		}
	}
	if pattern.PathEnds(Inputs())("src/main/kotlin/App.kt") {
		t.Error("a source is an input")
	}
	for _, c := range installs {
		for file := range c.files {
			if !pattern.PathEnds(Inputs())(file) && !strings.Contains(c.want, file) && c.want != "" && c.files[file] != "" {
				t.Errorf("%s is no input", file)
			}
		}
	}
}

func TestAFoldersNameStaysANameAndAFailureEndsTheCommand(t *testing.T) {
	for _, folders := range [][]string{{"-"}, {"it's $(exit 9)"}, {"*", "-P", "a b;c", "~", "é\\"}} {
		content := files{"line\nbreak/Cargo.toml": "", "\u202egnp/Cargo.toml": ""}
		for _, folder := range folders {
			content[folder+"/Cargo.toml"] = ""
		}
		command := committed(t, ".", content).InstallCommand(nil)
		for end, want := range map[string][]string{"true": append(folders, "done"), "false": folders[:1]} {
			bash := exec.Command("bash", "-c", `timeout() { :; }; cargo() { printf '%s\n' "${PWD##*/}"; `+end+"; }; "+command+" && echo done")
			bash.Dir = tree(t, content)
			out, err := bash.Output()
			if string(out) != strings.Join(want, "\n")+"\n" || (err == nil) != (end == "true") {
				t.Errorf("%s printed %q, %v", command, out, err)
			}
		}
	}
}

func TestGosSetUpFailsIfTheDownloadChangesAManifest(t *testing.T) {
	for mended, passes := range map[string]bool{"go.work.sum": true, "go.mod": false, "a/go.sum": false} {
		content := files{"go.work": "", "go.work.sum": "", "go.mod": "require a v1", "a/go.sum": ""}
		repo, _ := commitAll(t, content)
		testenv.WriteTree(t, repo.Dir, files{"go.mod": "require a v2"})
		tools := `timeout() { false; }; go() { [ "$*" = "mod download" ] && echo a >>` + mended + "; }; "
		bash := exec.Command("bash", "-c", tools+committed(t, ".", content).InstallCommand(nil))
		bash.Dir = repo.Dir
		if out, err := bash.CombinedOutput(); (err == nil) != passes {
			t.Errorf("with a change to %s: %s, %v", mended, out, err)
		}
	}
}

func TestTheProjectWhereTheUserIsIsInstalledUnlessItIsAMember(t *testing.T) {
	const npm, pip = "npm install --no-package-lock", newVenv + " && .venv/bin/pip install -e ."
	inBoth := func(command string) string { return `for dir in . a; do (cd "$dir" && ` + command + ") || exit; done" }
	for want, content := range map[string]files{
		inBoth(npm):              {"package.json": hasDependency, "a/package.json": hasDependency},
		npm:                      {"package.json": `{"workspaces": ["**"]}`, "a/src/package.json": hasDependency},
		inBoth(pip):              {"setup.py": "", "a/setup.py": ""},
		"uv sync --all-packages": {"pyproject.toml": "[tool.uv.workspace]\nmembers = ['*']", "a/setup.py": ""},
		inBoth(cargo):            {"Cargo.toml": "[workspace]\nmembers = ['*']\nexclude = ['a']", "a/Cargo.toml": ""},
		cargo:                    {"Cargo.toml": "[workspace]\nmembers = ['a']", "a/Cargo.toml": ""},
	} {
		if got := committed(t, "a/src", content).InstallCommand(nil); got != want {
			t.Errorf("%q:\n got %s\nwant %s", content, got, want)
		}
	}
}

func TestOnlyAFewOtherProjectsAreInstalledAndTheyMayFail(t *testing.T) {
	content := files{"Cargo.toml": ""}
	for _, folder := range strings.Fields("a/deep b c d e f g h i") {
		content[folder+"/Cargo.toml"], content[folder+"/Cargo.lock"] = "", ""
	}
	project := committed(t, ".", content)
	if got := told(project); !strings.Contains(got, "leaves out some projects (1), such as a/deep") {
		t.Error(got)
	}
	bash := exec.Command("bash", "-c", `cargo() { [ $# = 1 ]; }; `+project.InstallCommand(nil))
	bash.Dir = tree(t, content)
	if out, err := bash.Output(); err != nil || strings.Count(string(out), "going on without") != maxOptional {
		t.Errorf("%s, %v", out, err)
	}
}

func TestAJavaProjectGetsItsDependenciesEvenIfItDoesNotCompile(t *testing.T) {
	const mvnTest = "-B test -Dtest=*Test*#none -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
	const tool = `echo "$name $*"
		case $* in *failOnError=false*|*metadata*) mkdir -p gradle; touch gradle/verification-metadata.dryrun.xml; $downloads;; *test*) $compiles;; esac`
	for want, content := range map[string]files{
		"mvn " + mvnTest + "\nmvn -B clean\n":                                                     {"pom.xml": "", "mvnw": ""},
		"./mvnw " + mvnTest + "\n./mvnw -B clean\n":                                               withMvnw("3.9.6"),
		"gradle --no-daemon test --test-dry-run\n":                                                {"settings.gradle": "", "app/build.gradle": "", "gradlew": ""},
		"./gradlew --no-daemon test --test-dry-run\n":                                             withGradlew("8.14", files{}),
		"./gradlew --no-daemon testClasses\n./gradlew --no-daemon --continue test --tests none\n": withGradlew("7.6", files{}),
	} {
		script := "run() { name=$1; shift; " + tool + `; }; mvn() { run mvn "$@"; }; gradle() { run gradle "$@"; }; bash() { run "$@"; }; `
		run := func(state string) (string, error) {
			bash := exec.Command("bash", "-c", state+"; "+script+committed(t, ".", content).InstallCommand(nil))
			bash.Dir = t.TempDir()
			out, err := bash.Output()
			return string(out), err
		}
		if out, err := run("compiles=true"); out != want || err != nil {
			t.Errorf("got %s, %v; want %s", out, err, want)
		}
		if out, err := run("compiles=false downloads=true"); !strings.Contains(out, "does not build") || err != nil {
			t.Errorf("with an error in a source: %s, %v", out, err)
		}
		if out, err := run("compiles=false downloads=false"); err == nil {
			t.Errorf("with no download: %s", out)
		}
	}
}

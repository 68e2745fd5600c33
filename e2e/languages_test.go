package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"forge/e2e/internal/gems"
)

// sampleProject is one folder of a monorepo. Its tests need a dependency, and print passed.
type sampleProject struct {
	files map[string]string
	// lock writes the lockfile. That would name a registry, so the test makes it.
	lock, lockfile string
	test, passed   string
}

func nodeProject(manager, fields, lock, lockfile string) sampleProject {
	return sampleProject{
		files: map[string]string{
			"package.json": `{"name": "sample", ` + fields + `"scripts": {"test": "node odd.js"}, "devDependencies": {"is-odd": "3.0.1"}}`,
			"odd.js":       `console.log("odd is", require("is-odd")(3))`,
		},
		lock: lock, lockfile: lockfile, test: manager + " test", passed: "odd is true",
	}
}

func pythonProject(manifest, lock, lockfile, test string) sampleProject {
	return sampleProject{
		files: map[string]string{
			"pyproject.toml": "[project]\nname = 'sample'\nversion = '1'\ndescription = ''\nrequires-python = '>=3.10'\ndependencies = ['six']\n" +
				"[build-system]\nrequires = ['flit_core<4']\nbuild-backend = 'flit_core.buildapi'\n" + manifest,
			"src/sample/__init__.py": "'A sample.'\nfrom six import PY3\n",
			"tests/test_sample.py":   "import sample\n\ndef test_it():\n    assert sample.PY3\n",
		},
		lock: lock, lockfile: lockfile, test: test, passed: "1 passed",
	}
}

const junitPOM = `<project><modelVersion>4.0.0</modelVersion>
	<groupId>example</groupId><artifactId>sample</artifactId><version>1</version>
	<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
	</project>`

func javaProject(name, manifest, test, passed string) sampleProject {
	return sampleProject{
		files: map[string]string{
			name:                            manifest,
			"src/test/java/SampleTest.java": "public class SampleTest { @org.junit.Test public void runs() {} }",
		},
		test: test, passed: passed,
	}
}

func cProject(name, manifest, test, passed string) sampleProject {
	return sampleProject{files: map[string]string{name: manifest, "a.c": "int main(void) { return 0; }\n"}, test: test, passed: passed}
}

// passesItsTests commits the projects, and runs their tests in a session that has nothing but the result of the set-up.
func passesItsTests(u *user, projects map[string]sampleProject) {
	u.Helper()
	files := map[string]string{".gitignore": "node_modules\n.venv\ntarget\nbuild\n"}
	var locking, tests, lockfiles []string
	for _, folder := range slices.Sorted(maps.Keys(projects)) {
		project := projects[folder]
		for name, content := range project.files {
			files[folder+"/"+name] = content
		}
		if project.lock != "" {
			locking = append(locking, fmt.Sprintf("(cd %s && %s) >&2", folder, project.lock))
			lockfiles = append(lockfiles, folder+"/"+project.lockfile)
		}
		tests = append(tests, fmt.Sprintf("echo '@@@ %s'; (cd %[1]s && %s) 2>&1", folder, project.test))
	}
	u = u.commits(files)
	locking = append(locking, "tar -c "+strings.Join(lockfiles, " ")+" | base64")
	locked := u.with("FORGE_SETUP=none").agent(strings.Join(locking, "\n"), "--allow", "packages").exits(0)
	u.typing(locked.stdout).sh("base64 -d | tar -x && git add . && git commit -qm Lock")

	ran := u.with("FORGE_SETUP=auto").agent(strings.Join(tests, "\n") + "\ngit diff --exit-code").exits(0)
	for _, section := range strings.Split(ran.stdout, "@@@ ")[1:] {
		folder, output, _ := strings.Cut(section, "\n")
		contains(u, output, projects[folder].passed)
		delete(projects, folder)
	}
	equal(u, "the number of projects that did not run", len(projects), 0)
	sessions := u.sessions()
	lacks(u, ran.stderr+u.forge("logs", sessions[len(sessions)-1].Name).exits(0).stdout, "refused", "--allow")
}

func TestAProjectInEachLanguagePassesItsTestsWithNoGrant(t *testing.T) {
	t.Parallel()
	u, _ := common.inRepository(t).withGems(gems.Gem{Name: "greet", Version: "1.0.0", Code: "puts 'hello from a gem'"})
	passesItsTests(u, map[string]sampleProject{
		"packages/web": nodeProject("npm", "", "npm install --package-lock-only", "package-lock.json"),
		"python":       pythonProject("[dependency-groups]\ntest = ['pytest']\n[tool.uv]\n", "uv lock", "uv.lock", "pytest && uv run pytest"),
		"go": {
			files: map[string]string{
				"go.mod":    "module example.com/sample\n\ngo 1.24\n\nrequire github.com/hashicorp/yamux v0.1.2\n",
				"a_test.go": "package a\n\nimport (\n\"testing\"\n_ \"github.com/hashicorp/yamux\"\n)\n\nfunc TestIt(*testing.T) {}\n",
			},
			lock: "go mod download github.com/hashicorp/yamux", lockfile: "go.sum",
			test: "go test -x ./... 2>&1 | grep -c 'compile.* -std' | grep -x 0 && go test ./...", passed: "ok  \texample.com/sample",
		},
		"rust": {
			files: map[string]string{
				"Cargo.toml": "[package]\nname = 'sample'\nversion = '1.0.0'\nedition = '2021'\n[dev-dependencies]\nitoa = '1'\n",
				"src/lib.rs": `#[test] fn prints() { assert_eq!(itoa::Buffer::new().format(7), "7"); }`,
			},
			lock: "cargo generate-lockfile", lockfile: "Cargo.lock", test: "cargo test -v 2>&1 | tee /tmp/out | grep 'Fresh itoa' && cat /tmp/out", passed: "1 passed",
		},
		"java": javaProject("pom.xml", junitPOM, "mvn -B test", "Tests run: 1, Failures: 0"),
		"ruby": {
			files: map[string]string{"Gemfile": "source 'https://rubygems.org'\ngem 'greet'\n"},
			lock:  "bundle lock", lockfile: "Gemfile.lock", test: "bundle exec ruby -rgreet -e ''", passed: "hello from a gem",
		},
		"c": cProject("CMakeLists.txt", "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nenable_testing()\nadd_executable(a a.c)\nadd_test(a a)\n",
			"cmake -B build && cmake --build build && ctest --test-dir build", "100% tests passed"),
	})
}

func TestTheOtherPackageManagersBuildAgainForACheck(t *testing.T) {
	t.Parallel()
	for manager, script := range map[string]string{"pnpm@11.3.0": "prepare", "yarn@4.9.2": "postinstall"} {
		u := common.inRepository(t).with("FORGE_SETUP=auto").commits(map[string]string{
			"package.json": `{"packageManager": "` + manager + `", "dependencies": {"is-number": "7.0.0"},
				"scripts": {"` + script + `": "mkdir -p dist && cp main.ts dist/main.js"}}`,
			".yarnrc.yml": "nodeLinker: node-modules", "main.ts": "process.exit(1)",
		})
		u.agent(`echo 'require("is-number")' > main.ts; git commit -qm Mend main.ts; git push -q; gh pr create --fill`).exits(0)
		u.forge("check", "1", "--check", "node dist/main.js").exits(0)
	}
}

func TestTheOtherPackageManagersPassTheirTestsWithNoGrant(t *testing.T) {
	t.Parallel()
	const extra = "[project.optional-dependencies]\ntest = ['pytest']\n"
	// Without a source of its own, Poetry locks only from an index that has PyPI's JSON API, which a mirror may lack.
	const poetryLock = `poetry source add index "$(python -c 'from pip._internal.models.index import PyPI; print(PyPI.simple_url)')" && poetry lock`
	bun := nodeProject("bun", `"packageManager": "bun@1", `, "bun install", "bun.lock")
	bun.files["odd.test.js"] = `test("odd", () => require("./odd.js") && undefined)`
	passesItsTests(common.inRepository(t), map[string]sampleProject{
		"pnpm":   nodeProject("pnpm", `"devEngines": {"packageManager": {"name": "pnpm"}}, `, "pnpm install --lockfile-only", "pnpm-lock.yaml"),
		"yarn":   nodeProject("yarn", `"packageManager": "yarn@1.22.22", `, "yarn install", "yarn.lock"),
		"bun":    bun,
		"pip":    pythonProject(extra, "", "", ".venv/bin/pytest"),
		"poetry": pythonProject(extra+"[tool.poetry]\n", poetryLock, "{poetry.lock,pyproject.toml}", "poetry run pytest"),
		"gradle": javaProject("build.gradle", "plugins { id 'java' }\nrepositories { mavenCentral() }\n"+
			"dependencies { testImplementation 'junit:junit:4.13.2' }\ntest { testLogging.events 'passed' }\n", "gradle test", "runs PASSED"),
		"meson": cProject("meson.build", "project('a', 'c')\ntest('a', executable('a', 'a.c'))\n",
			"meson setup build && meson test -C build", "OK"),
	})
}

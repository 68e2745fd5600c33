package mixture

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/git"
)

func TestEachLanguagesTestsAreKnown(t *testing.T) {
	for want, names := range map[role]string{
		{isTest: true}: `a_test.go pkg/testdata/in.txt pkg/testdata/go.mod src/a.test.ts src/a.spec.jsx src/__tests__/a.js test.js
			src/__snapshots__/a.snap tests/a.py tests/fixtures/package.json test_a.py app/tests.py src/test/java/A.java src/ATest.kt
			App.Tests/A.cs spec/a_spec.rb spec/support/a.rb Tests/A.swift`,
		{isTest: true, isScript: true}:  "tests/run.sh web/tests/run.sh tests/run.py tests/runtests.py scripts/test.js",
		{isTest: true, runsTests: true}: "conftest.py tests/conftest.py pytest.ini vitest.config.mts .mocharc.yml tests/Makefile",
		{runsTests: true}:               "Makefile requirements-dev.txt web/package.json pyproject.toml .cargo/config.toml ci/verify.py web/ci/verify.py scripts/all.sh .ci/run",
		{}:                              "main.go spec/parser.py go.sum latest.go contest/a.py src/Contest.java attest.js testimony.py .github/workflows/test.yml verify.py sci/verify.py pkg/ci/a.go",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := (Rules{Named: []string{"ci/verify.py", "tests/run.sh", "tests/run.py", "tests/a.py"}}).roleOf(name); got != want {
				t.Errorf("%s is %+v, want %+v", name, got, want)
			}
		}
	}
}

func TestTheUsersPatternsComeFirst(t *testing.T) {
	rules := Rules{Tests: []string{"checks/", "src/**/*.check.js", "./verify.sh", "!src/testing", "!Makefile", "!checks/lib"}}
	for name, want := range map[string]role{
		"checks/a": {isTest: true}, "deep/checks/a": {isTest: true}, "src/a.check.js": {isTest: true}, "src/b/c/a.check.js": {isTest: true},
		"verify.sh": {isTest: true}, "a_test.go": {isTest: true},
		"lib/a.check.js": {}, "b/verify.sh": {}, "src/testing/a.go": {}, "Makefile": {}, "checks/lib/a": {},
	} {
		if got := rules.roleOf(name); got != want {
			t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}
	if err := CheckPatterns(rules.Tests); err != nil {
		t.Error(err)
	}
	for _, bad := range []string{"[a", "*.{js,ts}", `tests\unit`, "!", "/", "."} {
		if CheckPatterns([]string{"tests", bad}) == nil {
			t.Errorf("%q is taken", bad)
		}
	}
}

func TestAPatternMatchesWhatGitWouldIgnore(t *testing.T) {
	testenv.IsolateGit(t)
	repo := git.Runner{Dir: t.TempDir()}
	must(t, repo.Run(t.Context(), "init", "-q"))
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "a.js"}), 1, 4)
	rapid.Check(t, func(rt *rapid.T) {
		globs := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "*.js", "**", "[ab]"}), 0, 3).Draw(rt, "folders")
		pattern := strings.Join(append(globs, rapid.SampledFrom([]string{"a", "b", "*.js"}).Draw(rt, "last")), "/")
		must(t, git.WriteFile(repo.Dir, ".gitignore", pattern+"\n"))
		var names []string
		for range 40 {
			names = append(names, strings.Join(parts.Draw(rt, "path"), "/"))
		}
		ignored, _ := repo.Feed(t.Context(), strings.Join(names, "\n"), "check-ignore", "--stdin")
		for _, name := range names {
			if got := (Rules{Tests: []string{pattern}}).IsTest(name); got != slices.Contains(git.Lines(ignored), name) {
				rt.Fatalf("that %s matches %s is %t", pattern, name, got)
			}
		}
	})
}

// Package mixture tells a change's tests from its code, and combines the tests of one commit with the code of another.
package mixture

import (
	"errors"
	"path"
	"slices"
	"strings"
)

// The conventions are patterns as in a .gitignore. A helper or a fixture must count as a test,
// or else a test that merely lacks it would seem to fail for want of the change.
const (
	fixtures  = `testdata test-data fixtures __fixtures__`
	testFiles = fixtures + ` [Tt]est [Tt]ests __tests__ **/spec/**/*.rb e2e testing __mocks__ __snapshots__
		testutil testutils test-utils testhelper testhelpers test-helpers testsuite test_* test.* tests.* *_test.* *_tests.* *-test.*
		*.test.* *.test-d.* *_spec.* *.spec.* *Test.* *Tests.* *Spec.* *.Tests *.snap *.golden *.bats *.feature *.t !.github`
	// testSettings decide how tests run, and nothing else.
	testSettings = `conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py jest.config.* jest.setup.* setupTests.*
		vitest.config.* vitest.setup.* vitest.workspace.* .mocharc* ava.config.* karma.conf.* playwright.config.* cypress.config.*
		phpunit.xml* .rspec nextest.toml`
	// buildFiles can decide that too, but the code needs them.
	buildFiles = `[Mm]akefile GNUmakefile *.mk [Jj]ustfile Taskfile.y*ml Rakefile package.json .npmrc deno.json* bunfig.toml vite.config.*
		pyproject.toml setup.cfg go.work Cargo.toml .cargo pom.xml build.gradle* settings.gradle* CMakeLists.txt meson.build
		composer.json mix.exs Gemfile *requirements*.txt requirements/*.txt`
	// runScripts are those that a build file may call to run the tests.
	runScripts = `/.ci /ci/*.sh /hack/*.sh **/script*/*.sh **/script*/test* script/ci* ci.sh check.sh run*tests.*`
)

// Rules add to the conventions.
type Rules struct {
	// Tests are the user's patterns. The last that matches decides, and one that begins with ! makes a file plain code.
	Tests []string `json:"tests"`
	// Named are the files that the check's command names, perhaps from within a folder.
	Named []string `json:"named"`
}

// role is what a file is to the check.
type role struct {
	isTest, runsTests bool
	// isScript marks a test that may run others. It can gain lines like any test.
	isScript bool
}

func (r Rules) roleOf(name string) role {
	parts := strings.Split(name, "/")
	chosen, isTest := lastMatch(r.Tests, parts)
	if chosen && !isTest {
		return role{}
	}
	isNamed := slices.ContainsFunc(r.Named, func(named string) bool { return strings.HasSuffix("/"+name, "/"+named) })
	isRunner := isIn(runScripts, parts)
	switch {
	case isIn(fixtures, parts):
		return role{isTest: true}
	case isIn(testSettings, parts):
		return role{isTest: true, runsTests: true}
	case isTest || isIn(testFiles, parts):
		isShell := slices.Contains([]string{"", ".sh", ".bash"}, path.Ext(name))
		return role{isTest: true, runsTests: isIn(buildFiles, parts), isScript: isRunner || (isNamed && (isShell || isIn("run.* runner.*", parts)))}
	}
	return role{runsTests: isNamed || isRunner || isIn(buildFiles, parts)}
}

// IsTest reports whether a file goes with the tests.
func (r Rules) IsTest(name string) bool { return r.roleOf(name).isTest }

func isIn(convention string, parts []string) bool {
	_, in := lastMatch(strings.Fields(convention), parts)
	return in
}

func lastMatch(patterns, parts []string) (found, included bool) {
	for _, pattern := range slices.Backward(patterns) {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		if matches(split(pattern), parts) {
			return true, !excludes
		}
	}
	return false, false
}

// split lets a pattern with no slash before its end match at any depth.
func split(pattern string) []string {
	if pattern = strings.TrimSuffix(pattern, "/"); !strings.Contains(pattern, "/") {
		return []string{"**", pattern}
	}
	return strings.Split(path.Clean("/" + pattern)[1:], "/")
}

// matches reports whether a pattern fits a file, or a folder above it.
func matches(pattern, parts []string) bool {
	// Only the last ** need ever take more parts, so the time is at most the product of the lengths.
	star, taken := -1, 0
	for p, n := 0, 0; p < len(pattern); {
		switch {
		case pattern[p] == "**":
			star, taken = p, n
			p++
		case n < len(parts) && fits(pattern[p], parts[n]):
			p, n = p+1, n+1
		case star >= 0 && taken < len(parts):
			taken++
			p, n = star+1, taken
		default:
			return false
		}
	}
	return true
}

func fits(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

// CheckPatterns refuses those that could match nothing.
func CheckPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || strings.ContainsAny(pattern, `{}\`) || strings.Trim(pattern, "!/.") == "" {
			return errors.New("a list of patterns as in a .gitignore, with no braces or backslashes, such as checks/ *.check.js !src/testing")
		}
	}
	return nil
}

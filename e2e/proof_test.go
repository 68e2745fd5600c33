package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"forge/pkg/text/usertext"
)

// checkResult is the object of `forge check --json`.
type checkResult struct {
	State, Proof, ProofDetail, ProofLog string
	ProofNames                          []string
	Flaky                               bool
}

// writing is a script that writes files.
func writing(files map[string]string) (script string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		script += fmt.Sprintf("mkdir -p \"$(dirname %[1]s)\"; printf %%s %[2]s > %[1]s\n", name, usertext.ShellQuote(files[name]))
	}
	return script
}

// proposes opens a PR for each script, numbered from 1.
func (u *user) proposes(scripts ...string) {
	u.Helper()
	all := "start=$(git rev-parse HEAD)\n"
	for i, script := range scripts {
		all += fmt.Sprintf("git switch -qc change-%d $start\n%s\ngit add -A; git commit -qm Change; git push -q; gh pr create -t Change -b Why\n", i+1, script)
	}
	u.agent(all).exits(0)
}

func (u *user) proofOf(number int) checkResult {
	u.Helper()
	return decode[checkResult](u.forge("check", fmt.Sprint(number), "--json").exits(0))[0]
}

// language has a function, doubled, which is wrong for numbers below 0.
type language struct {
	check, setUp, code, tests string
	manifest                  map[string]string
	// module defines functions, and suite has tests. Each of those takes a name, and an expression that must be true.
	module, function, suite, test string
	// end closes both files.
	end, wrong, right string
}

func (l language) proves(t *testing.T) {
	t.Helper()
	module := func(body string, more ...string) string {
		text := l.module + fmt.Sprintf(l.function, "doubled", body)
		for _, name := range more {
			text += fmt.Sprintf(l.function, name, body)
		}
		return text + l.end
	}
	suite := func(tests ...string) string {
		text := l.suite
		for pair := range slices.Chunk(tests, 2) {
			text += fmt.Sprintf(l.test, pair[0], pair[1])
		}
		return text + l.end
	}
	change := func(code, tests string) string { return writing(map[string]string{l.code: code, l.tests: tests}) }
	old := suite("Two", "doubled(2) == 4")
	u := common.inRepository(t).with("FORGE_CHECK="+l.check, "FORGE_SETUP="+cmp.Or(l.setUp, "none")).commits(l.manifest)
	u.commits(map[string]string{l.code: module(l.wrong), l.tests: old})
	u.proposes(
		change(module(l.right), suite("Two", "doubled(2) == 4", "Negative", "doubled(-2) == -4")),
		change(module(l.right), suite("Two", "doubled(2) == 4", "Three", "doubled(3) == 6")),
		change(module(l.right), old),
		change(module("n * 3"), suite("Two", "doubled(2) == 6")),
		change(module(l.wrong, "twice"), strings.Replace(suite("Two", "doubled(2) == 4", "Twice", "twice(2) == 4"), "doubled }", "doubled, twice }", 1)),
	)
	for i, want := range []struct{ proof, says string }{
		{"proved", "Negative"}, {"unproved", l.tests}, {"untested", "changes no test"}, {"weakened", "Two"}, {"", "do not compile or load"},
	} {
		got := u.proofOf(i + 1)
		if got.Proof != want.proof || !strings.Contains(fmt.Sprint(got.ProofDetail, got.ProofNames), want.says) {
			t.Errorf("#%d has %+v, want %+v", i+1, got, want)
		}
		equal(t, "the proof in the list", u.items()[4-i].Proof, want.proof)
	}
}

func TestProofsInGo(t *testing.T) {
	t.Parallel()
	language{
		setUp: "go build testing testing/internal/testdeps", // Otherwise each run compiles these.
		check: "go test -vet=off ./...", code: "calc.go", tests: "calc_test.go", manifest: map[string]string{"go.mod": "module calc\n\ngo 1.24\n"},
		module: "package calc\n", function: "\nfunc %s(n int) int { return %s }\n", wrong: "max(n, 0) * 2", right: "n * 2",
		suite: "package calc\n\nimport \"testing\"\n", test: "\nfunc Test%s(t *testing.T) {\n\tif !(%s) {\n\t\tt.Fail()\n\t}\n}\n",
	}.proves(t)
}

func TestProofsInNode(t *testing.T) {
	t.Parallel()
	language{
		check: "node --test", code: "calc.js", tests: "calc.test.js", manifest: map[string]string{"package.json": `{"type": "module"}`},
		function: "export const %s = n => %s\n", wrong: "Math.max(n, 0) * 2", right: "n * 2",
		suite: "import test from 'node:test'\nimport assert from 'node:assert'\nimport { doubled } from './calc.js'\n",
		test:  "test('%s', () => assert(%s))\n",
	}.proves(t)
}

func TestProofsInPython(t *testing.T) {
	t.Parallel()
	language{
		check: "python -m unittest", code: "calc.py", tests: "test_calc.py", manifest: map[string]string{"requirements.txt": ""},
		function: "def %s(n):\n    return %s\n", wrong: "max(n, 0) * 2", right: "n * 2",
		suite: "import unittest\nfrom calc import *\n\nclass Calc(unittest.TestCase):\n", test: "    def test%s(self):\n        assert %s\n",
	}.proves(t)
}

func TestProofsWithOtherRunners(t *testing.T) {
	t.Parallel()
	const installs = "npm install --no-package-lock"
	for name, runner := range map[string]language{
		"pytest": {
			setUp: "auto", check: "pytest", code: "calc.py", tests: "test_calc.py", manifest: map[string]string{"requirements.txt": "pytest\n"},
			function: "def %s(n):\n    return %s\n", wrong: "max(n, 0) * 2", right: "n * 2",
			suite: "from calc import *\n", test: "def test_%s():\n    assert %s\n",
		},
		"jest": {
			setUp: installs, check: "npx jest", code: "calc.js", tests: "calc.test.js",
			manifest: map[string]string{"package.json": `{"devDependencies": {"jest": "29.7.0"}}`, ".gitignore": "node_modules\n"},
			function: "exports.%s = n => %s\n", wrong: "Math.max(n, 0) * 2", right: "n * 2",
			suite: "const { doubled } = require('./calc')\n", test: "test('%s', () => expect(%s).toBe(true))\n",
		},
		"vitest": {
			setUp: installs, check: "npx vitest run", code: "calc.ts", tests: "calc.test.ts",
			manifest: map[string]string{"package.json": `{"type": "module", "devDependencies": {"vitest": "3.2.4"}}`, ".gitignore": "node_modules\n"},
			function: "export const %s = (n: number) => %s\n", wrong: "Math.max(n, 0) * 2", right: "n * 2",
			suite: "import { expect, test } from 'vitest'\nimport { doubled } from './calc'\n", test: "test('%s', () => expect(%s).toBe(true))\n",
		},
		"cargo": {
			setUp: "auto", check: "cargo test", code: "src/lib.rs", tests: "tests/calc.rs",
			manifest: map[string]string{"Cargo.toml": "[package]\nname = 'calc'\nversion = '1.0.0'\nedition = '2021'\n", ".gitignore": "target\nCargo.lock\n"},
			function: "pub fn %s(n: i32) -> i32 { %s }\n", wrong: "n.max(0) * 2", right: "n * 2",
			suite: "use calc::*;\n", test: "#[test]\nfn %s() { assert!(%s); }\n",
		},
		"maven": {
			setUp: "auto", check: "mvn -B test", code: "src/main/java/calc/Calc.java", tests: "src/test/java/calc/CalcTest.java",
			manifest: map[string]string{"pom.xml": junitPOM, ".gitignore": "target\n"},
			end:      "}\n",
			module:   "package calc;\nclass Calc {\n", function: "static int %s(int n) { return %s; }\n", wrong: "Math.max(n, 0) * 2", right: "n * 2",
			suite: "package calc;\npublic class CalcTest extends Calc {\n", test: "@org.junit.Test\npublic void %s() { org.junit.Assert.assertTrue(%s); }\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runner.proves(t)
		})
	}
}

// shellCheck runs every script in tests/, through a file that it does not name.
const shellCheck = "FORGE_CHECK=sh tools/*"

// inShellProject has the file answer, which should say 42.
func (i *install) inShellProject(t *testing.T) *user {
	t.Helper()
	return i.inRepository(t).with(shellCheck).commits(map[string]string{
		"tools/all": "for test in tests/*; do sh -e $test || exit; done\n", "tests/old": "test -s answer\n", "answer": "41\n",
	})
}

const (
	fixesTheAnswer = "echo 42 > answer\n"
	testsTheAnswer = "echo 'grep -q 42 answer' > tests/new\n"
)

func TestNoTrickIsProved(t *testing.T) {
	t.Parallel()
	u := common.inShellProject(t)
	u.proposes(
		fixesTheAnswer+testsTheAnswer,
		fixesTheAnswer+testsTheAnswer+"git mv tests/old tests/older",
		testsTheAnswer+"echo true > tools/all",
		fixesTheAnswer+"mkdir checks; echo 'grep -q 42 answer' > checks/new",
	)
	u.forge("check", "1").exits(0, "proved: the PR's tests fail without its change")
	u.forge("review", "1").exits(0, "proved")
	u.forge("check", "2").exits(0, "no proof: the change deletes or renames tests", "tests/old")
	u.forge("check", "3").exits(0, "no proof: with the change, the check no longer runs the new tests")
	u.forge("check", "3", "--check", "sh tools/all").exits(0, "no proof: the change can alter which tests run", "tools/all")
	u.forge("check", "1", "--check", "grep -q 42 answer").exits(0, "no proof: the base fails the check by itself")
	lacks(t, u.with("FORGE_TESTS=none").forge("check", "1").exits(0).stderr, "proo", "proved")

	u = u.with(`FORGE_CHECK=cat checks/* 2>/dev/null | sh -e`)
	equal(t, "a test in an unusual place", u.proofOf(4).Proof, "untested")
	equal(t, "that with the setting", u.with("FORGE_TESTS=checks/").proofOf(4).Proof, "proved")
}

// The check asks a server, so that it gives another answer on its fourth run on the PR.
func TestAFlakyCheckIsCalledSo(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 4 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(server.Close)
	u := common.inShellProject(t)
	u.proposes(fixesTheAnswer + "echo 'grep -q 42 answer; curl -fsS " + server.URL + "' > tests/new")
	for range 2 {
		got := decode[checkResult](u.forge("check", "1", "--json", "--allow", server.Listener.Addr().String()).exits(0))[0]
		if got.Proof != "" || !got.Flaky {
			t.Errorf("a check that has failed once has %+v", got)
		}
	}
	u.forge("list").exits(0, "flaky")
}

func TestAJobGetsOneTurnForAWeakProof(t *testing.T) {
	t.Parallel()
	u := common.inShellProject(t)
	jobs := u.auto(0, `case $(cat) in
		*"pass on the code from before"*) echo turn >> turns; test ! -e mends || `+testsTheAnswer+`;;
		*"before your change fail on your code"*) exit 1;;
		Mends*"fails without your change"*) touch mends; echo 42 > answer; echo true > tests/new;;
		Stays*) echo 43 > answer; echo true > tests/new;;
		Weakens*) : > answer; echo true > tests/old;;
		esac`, "-j", "3", "-p", "Mends", "-p", "Stays", "-p", "Weakens")
	for i, want := range []string{"proved", "unproved", "weakened"} {
		equal(t, "the proof", jobs[i].Proof, want)
	}
	equal(t, "the further turns", u.checkedOut(fmt.Sprint(jobs[1].PR), "turns"), "turn")
	u.forge("logs", jobs[2].Name).exits(0, "the turn for a better proof has failed")
}

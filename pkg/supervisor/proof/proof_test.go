package proof

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/git/mixture"
	"forge/pkg/model"
	"forge/pkg/text/checklog"
)

func TestMain(m *testing.M) {
	testenv.Seed(2000)
	m.Run()
}

type settings map[string][]byte

func (s settings) Setting(name string) ([]byte, error) { return s[name], nil }
func (s settings) SetSetting(name string, encoded []byte) error {
	s[name] = encoded
	return nil
}

// project has, for each set of files, the answers of its runs: p passes, f fails, l fails to load, c lacks coverage, n is not run, b breaks, and e is an error.
// The last one repeats.
type project struct {
	answers map[string]string
	ran     map[string]int
}

var errEngine = errors.New("no engine")

// fix is a change that its tests prove, but for what differs.
func fix(differs ...string) *project {
	p := &project{answers: map[string]string{"head": "p", "base": "p", "old": "p", "new": "f", "spoiled": "f"}, ran: map[string]int{}}
	for pair := range slices.Chunk(differs, 2) {
		p.answers[pair[0]] = pair[1]
	}
	return p
}

func (p *project) run(files Files, _ string) (model.Check, error) {
	name := map[[2]string]string{{"H", "H"}: "head", {"B", "B"}: "base", {"H", "B"}: "old", {"B", "H"}: "new"}[[2]string{files.Code, files.Tests}]
	if files.SpoilSince != "" {
		name = "spoiled"
	}
	answer := p.answers[name][min(p.ran[name], len(p.answers[name])-1)]
	p.ran[name]++
	if answer == 'e' {
		return model.Check{}, errEngine
	}
	return map[byte]model.Check{
		'p': {State: model.CheckPassed, Commit: files.Code}, 'b': {State: model.CheckBroken},
		'f': {State: model.CheckFailed, Commit: files.Code, Log: "--- FAIL: TestOf" + name + " (0.00s)\n"},
		'n': {State: model.CheckFailed, NotRun: true}, 'c': {State: model.CheckFailed, Log: "FAIL Required test coverage of 100% not reached\n"},
		'l': {State: model.CheckFailed, Commit: files.Code, Log: "FAIL\tapp [build failed]\n"},
	}[answer], nil
}

func (p *project) prover(store settings) Prover {
	return Prover{Run: p.run, Answers: Answers{Store: store, Lock: &sync.Mutex{}, Check: "make test"}}
}

func (p *project) prove(store settings, changes mixture.Changes) (model.Evidence, error) {
	head, err := p.run(Whole("H"), "")
	if err != nil {
		return model.Evidence{}, err
	}
	return p.prover(store).Prove(head, "B", changes)
}

func both() mixture.Changes { return mixture.Changes{Code: true, Tests: []string{"a_test.go"}} }

func TestEachResultAndEachReasonForNone(t *testing.T) {
	one := []string{"a"}
	for _, c := range []struct {
		project *project
		changes mixture.Changes
		// want begins the finding, and names follow it.
		want, names string
	}{
		{fix(), both(), "proved: ", "TestOfnew"},
		{fix("new", "p"), both(), "unproved: ", "a_test.go"},
		{fix(), mixture.Changes{Tests: one}, "unproved: the PR changes only tests", "a"},
		{fix("base", "e"), mixture.Changes{Code: true}, "untested: ", ""},
		{fix(), mixture.Changes{Code: true, Runners: one}, "untested: the PR changes no test, but", "a"},
		{fix("old", "f"), both(), "weakened: the base's tests fail", "TestOfold"},
		{fix("old", "l"), both(), "weakened: the base's tests do not compile", "a_test.go"},
		{fix("old", "f"), mixture.Changes{Code: true, Tests: one, Removed: one}, "weakened: ", "TestOfold"},
		{fix("head", "f"), both(), "", ""},
		{fix("head", "b"), both(), "", ""},
		{fix("base", "f"), both(), "no proof: the base fails the check by itself", "TestOfbase"},
		{fix("new", "l"), both(), "no proof: " + doesNotLoad, "a_test.go"},
		{fix("new", "b"), both(), "no proof: the check was cut short on the PR's tests", ""},
		{fix("new", "n"), both(), "no proof: the check was cut short", ""},
		{fix("new", "c"), both(), "no proof: the check fails on the PR's tests with the base's code, but", ""},
		{fix("old", "c"), both(), "no proof: the check fails on the base's tests with the PR's code, but", ""},
		{fix("spoiled", "p"), both(), "no proof: " + skipsTests, ""},
		{fix(), mixture.Changes{Code: true, Inline: one}, "no proof: the PR changes tests that are in source files", "a"},
		{fix(), mixture.Changes{Code: true, Tests: one, Removed: one}, "no proof: " + removesTests, "a"},
		{fix(), mixture.Changes{Code: true, Tests: one, Runners: one}, "no proof: " + altersRuns, "a"},
		{fix("head", "ppppf"), both(), "flaky: the check has both passed and failed on the PR", "TestOfhead"},
		{fix("new", "ffffp"), both(), "flaky: the check has both passed and failed on the PR's tests", ""},
		{fix("old", "fp"), both(), "flaky: ", ""},
		{fix("base", "fp"), both(), "flaky: the check has both passed and failed on the base", "TestOfbase"},
	} {
		got, err := c.project.prove(settings{}, c.changes)
		if err != nil || !strings.HasPrefix(got.Finding(), c.want) || got.Sought() != (c.want != "") || strings.Join(got.ProofNames, " ") != c.names {
			t.Errorf("%v, %+v: %q %q, %v\nwant %q %q", c.project.answers, c.changes, got.Finding(), got.ProofNames, err, c.want, c.names)
		}
	}
}

func TestNothingInDoubtIsProvedOrSolved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, changes := fix(), both()
		for range rapid.IntRange(0, 2).Draw(t, "faults") {
			name := rapid.SampledFrom([]string{"head", "base", "old", "new", "spoiled"}).Draw(t, "files")
			p.answers[name] = rapid.StringMatching(`[pfbe]{1,3}`).Draw(t, "answers")
		}
		if rapid.IntRange(0, 4).Draw(t, "removes") == 0 {
			changes.Removed = []string{"TestOld"}
		}
		always := func(name, answer string) bool { return strings.Trim(p.answers[name], answer) == "" }
		first := func(name string, answer byte) bool { return p.answers[name][0] == answer }
		holds := always("head", "p") && first("spoiled", 'f') && changes.Removed == nil
		evidence, err := p.prove(settings{}, changes)
		if want := holds && first("base", 'p') && first("old", 'p') && always("new", "f"); (evidence.Proof == model.Proved) != want || (err != nil && evidence.Sought()) {
			t.Fatalf("%v gives %+v, %v", p.answers, evidence, err)
		}
		clear(p.ran)
		solved, detail, err := p.prover(settings{}).Grade(model.BaseCommit{Commit: "H", Fork: "B"}, model.Task{Commit: "H", Parent: "B"}, func() mixture.Changes { return changes })
		if solved != holds || (detail == "" && err == nil) || (!first("base", 'p') && first("head", 'f') && err == nil) {
			t.Fatalf("%v is solved: %t, %q, %v", p.answers, solved, detail, err)
		}
	})
}

func TestACheckThatCannotStartCountsOnlyIfItCanOnTheParent(t *testing.T) {
	for base, counts := range map[string]bool{"p": true, "n": false} {
		solved, _, err := fix("head", "n", "base", base).prover(settings{}).Grade(model.BaseCommit{Commit: "H", Fork: "B"}, model.Task{Commit: "H", Parent: "B"}, both)
		if solved || (err == nil) != counts {
			t.Errorf("where the parent answers %s, it is solved: %t, %v", base, solved, err)
		}
	}
}

func TestAnAnswerHoldsForADayAndForOneCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := settings{}
		expect := func(p *project, word string, baseRuns int) {
			t.Helper()
			if got, err := p.prove(store, both()); got.Word() != word || p.ran["base"] != baseRuns || err != nil {
				t.Fatalf("%+v, %v, with %d runs on the base", got, err, p.ran["base"])
			}
		}
		expect(fix("head", "n"), "", 0)
		expect(fix("base", "f"), "", 2)
		expect(fix(), "proved", 1)
		expect(fix(), "proved", 0)
		expect(fix("head", "f"), "flaky", 0)
		expect(fix(), "flaky", 0)

		other := fix().prover(store)
		other.Answers.Check = "make other"
		if got, _ := other.Prove(model.Check{State: model.CheckPassed, Commit: "H"}, "B", both()); got.Proof != model.Proved {
			t.Fatalf("another check gives %+v", got)
		}
		time.Sleep(answerLife)
		expect(fix("base", "fp"), "flaky", 2)
		expect(fix(), "flaky", 0)
	})
}

func TestALongCheckIsRepeatedOnce(t *testing.T) {
	p := fix()
	got, err := p.prover(settings{}).Prove(model.Check{State: model.CheckPassed, Commit: "H", Seconds: 600}, "B", both())
	if got.Proof != model.Proved || err != nil || p.ran["head"] != 1 || p.ran["new"] != 2 {
		t.Errorf("%+v, %v, after %v", got, err, p.ran)
	}
}

func TestALogNamesItsFailedTestsAndShowsWhetherAnyRan(t *testing.T) {
	for _, c := range []struct {
		log, names string
		onlyLoad   bool
	}{
		{"--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/b (0.00s)\nFAIL\tb [build failed]\n", "TestA", false},
		{"./a_test.go:5:9: undefined: Slug\nFAIL\tapp [build failed]\n", "", true},
		{"E   assert 1 == 2\nFAILED tests/test_a.py::test_b - assert 1 == 2\n", "tests/test_a.py::test_b", false},
		{"E   ImportError: cannot import name 'slug'\n!!! Interrupted: 1 error during collection !!!\n", "", true},
		{"FAIL: test_b (test_a.T.test_b)\nAssertionError: 1 != 2\n", "test_b", false},
		{"ERROR: test_b (test_a.T.test_b)\nZeroDivisionError: division by zero\n", "test_b", false},
		{"ERROR: test_b (test_a.T.test_b)\nNameError: name 'slug' is not defined\n", "test_b", true},
		{"E   AttributeError: 'Page' object has no attribute 'slug'\n", "", true},
		{"E   AttributeError: 'NoneType' object has no attribute 'slug'\n", "", false},
		{"E   TypeError: slug() got an unexpected keyword argument 'limit'\n", "", true},
		{"tests/slug: 2: ./slug: not found\n", "", true},
		{"not ok 1 - b\n  error: 'l.b is not a function'\n  name: 'TypeError'\n", "b", true},
		{"E   TypeError: f() takes 1 positional argument but 2 were given\n", "", true},
		{"E   AttributeError: <module 'app'> does not have the attribute 'g'\n", "", true},
		{"E   fixture 'mocker' not found\n", "", true},
		{"not ok 2 - adds up\n  code: 'ERR_ASSERTION'\n", "adds up", false},
		{"✖ adds up (1.2ms)\n✖ failing tests:\n✖ adds up (1.2ms)\n  TypeError: slug is not a function\n", "adds up", true},
		{" FAIL  tests/a.test.ts > store > resets\nAssertionError: expected 1 to be 2\n", "tests/a.test.ts > store > resets", false},
		{"test a::b ... FAILED\n", "a::b", false},
		{"[ERROR] Tests run: 2, Time elapsed: 1 s <<< FAILURE!\n[ERROR] ATest.b -- Time elapsed: 0 s <<< FAILURE!\n", "ATest.b", false},
		{"● Validation Warning:\n  ● Console\n  ● adds\nTests:  1 failed\n", "adds", false},
		{"  ● process.exit called\nTests:  2 passed\n", "", false},
		{"a.c:12:9: warning: unused variable\nnot ok 3 - parses\n", "parses", false},
		{"  ● Test suite failed to run\n", "", true},
		{"error[E0425]: cannot find function `slug`\n", "", true},
		{"a_test.go:5:9: undefined: Slug (typecheck)\n", "", true},
		{"  /app/test_a.py:3:5 - error: \"slug\" is unknown import symbol\n", "", true},
		{"/app/a.test.js\n  1:10  error  slug not found in './a'  import/named\n", "", true},
		{"E   AttributeError: <module 'app' from '/app.py'> has no attribute 'slug'\n", "", true},
		{"Error: Call to undefined function slug()\n", "", true},
		{"** (UndefinedFunctionError) function App.slug/1 is undefined or private\n", "", true},
		{"Undefined subroutine &main::slug called at t/a.t line 3.\n", "", true},
		{"test_a.py:5: ValueError\n", "", false},
		{"thread 'b' panicked at tests/a.rs:3:5: wrong\n", "", false},
		{"make: *** [test] Error 1\n", "", false},
	} {
		if names := strings.Join(failedTests(c.log), "|"); names != c.names || onlyFailsToLoad(c.log) != c.onlyLoad {
			t.Errorf("%q names %q, and only fails to load: %t", c.log, names, onlyFailsToLoad(c.log))
		}
	}
}

func TestALogThatIsCutMustNameAFailedTest(t *testing.T) {
	long := strings.Repeat("ok\n", checklog.Kept)
	for log, hides := range map[string]bool{long + "FAIL\tm [build failed]\n" + long: true, long + "--- FAIL: TestA\n": false, "Error 1\n": false} {
		if hidesCause(checklog.Shorten(log, checklog.Kept)) == !hides {
			t.Errorf("that a log of %d bytes hides its cause is %t", len(log), !hides)
		}
	}
}

func TestRanksGoFromAProofDownToAFailure(t *testing.T) {
	passed := func(e model.Evidence) model.Check { return model.Check{State: model.CheckPassed, Evidence: e} }
	order := []model.Check{
		passed(model.Evidence{Proof: model.Proved}), passed(model.Evidence{ProofDetail: doesNotLoad}), passed(model.Evidence{Proof: model.Unproved}),
		passed(model.Evidence{Proof: model.Untested}), passed(model.Evidence{Proof: model.Weakened}), {State: model.CheckFailed},
	}
	for i, check := range order[1:] {
		if Rank(check) >= Rank(order[i]) {
			t.Errorf("%+v ranks as high as %+v", check, order[i])
		}
	}
}

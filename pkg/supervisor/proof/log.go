package proof

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/git/mixture"
	"forge/pkg/text/checklog"
	"forge/pkg/text/pattern"
)

// maxLog leaves room for the check's own log in one comment.
const maxLog = 12 << 10

var (
	// failedTest has the name in one of its groups. In order: go, pytest, unittest, TAP, node, jest, vitest, cargo, rspec, Maven.
	failedTest = pattern.Lazy(`(?m)^--- FAIL: (\S+)|^FAILED (\S+::\S+)|^(?:FAIL|ERROR): (\w+) \(|^\s*not ok \d+ - (.+)|` +
		`^\s*✖ (.+) \([\d.]+ms\)$|^\s*● (.+ › .+)|^ FAIL +(\S+ > .+)|^test (\S+) \.\.\. FAILED|^rspec \S+ # (.+)|` +
		`^\[ERROR\] (\S+) +(?:-- )?Time elapsed.*<<< `)
	// jestTest is one outside any block. Jest's notices look the same, so it counts only beside jestFailed.
	jestTest   = pattern.Lazy(`(?m)^  ● (?:Console$|Test suite failed to run$|(\S.*))`)
	jestFailed = pattern.Lazy(`(?m)^Tests: +\d+ failed`)
	// linting may be a mere warning, so it counts only if no test has failed.
	linting = pattern.Lazy(`(?m)^ *\S+:\d+:\d+(?::| -) |^ +\d+:\d+ +error `)
	// loadFailure is a compiler's complaint, or a name that an interpreter cannot find.
	loadFailure = pattern.Lazy(`\[(?:build|setup) failed\]|(?m:^vet: )|error TS\d+|error\[E\d+\]|could not compile|COMPILATION ERROR|` +
		`Compilation (?:failed|error)|cannot find symbol|error CS\d+|: (?:fatal )?error: |undefined reference to|` +
		`ImportError|ModuleNotFoundError|errors? during collection|NameError|has no attribute|Undefined name|` +
		`Call to undefined|UndefinedFunctionError|Undefined subroutine|` +
		`unexpected keyword argument|LoadError|uninitialized constant|NoMethodError|ReferenceError|: (?:command )?not found|` +
		`Cannot find (?:module|package)|MODULE_NOT_FOUND|does not provide an export|Named export .* not found|` +
		`Failed to (?:resolve import|load url)|Test suite failed to run| is not a (?:function|constructor)|` +
		`positional arguments? but|required (?:positional|keyword-only) argument|does not have the attribute|` +
		`fixture '.*' not found|async def functions are not natively supported`)
	// coverage is a complaint that any mixture can earn, since its tests were written for other code.
	coverage = pattern.Lazy(`(?i)coverage.*(?:threshold|not reached|not met|fail.under|is below|too low|less than)`)
	// assertion is a test that has run, and has found something wrong.
	assertion = pattern.Lazy(`(?m)^\s*--- FAIL: |AssertionError|AssertionFailed|ERR_ASSERTION|^E +assert |DID NOT RAISE|` +
		`'NoneType' object|expect\(received\)|^test \S+ \.\.\. FAILED`)
)

// failedTests names the first few in the output of a well-known test runner.
func failedTests(log string) (names []string) {
	all := failedTest().FindAllStringSubmatch(log, -1)
	if jestFailed().MatchString(log) {
		all = append(all, jestTest().FindAllStringSubmatch(log, -1)...)
	}
	for _, found := range all {
		name := fmt.Sprintf("%.200s", strings.TrimSpace(cmp.Or(found[1:]...)))
		if name != "" && len(names) < mixture.MaxNames && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// onlyFailsToLoad reports whether a check has failed for want of a name or a file, and shows no test that has found a fault.
func onlyFailsToLoad(log string) bool {
	onlyLints := linting().MatchString(log) && len(failedTests(log)) == 0
	return (onlyLints || loadFailure().MatchString(log)) && !assertion().MatchString(log)
}

// hidesCause reports whether a log names no failed test, and is cut or complains of coverage.
func hidesCause(log string) bool {
	return len(failedTests(log)) == 0 && !assertion().MatchString(log) && (checklog.IsCut(log) || coverage().MatchString(log))
}

func short(log string) string { return checklog.Shorten(log, maxLog) }

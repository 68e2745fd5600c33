package proof

import "forge/pkg/model"

// The reasons for no proof that say something of the change itself.
const (
	doesNotLoad  = "without the change, the PR's tests do not compile or load, which does not show that they test it"
	removesTests = "the change deletes or renames tests"
	altersRuns   = "the change can alter which tests run, or how"
	skipsTests   = "with the change, the check no longer runs the new tests: it passes even if they hold nonsense"
)

// Rank orders the checks of rival changes. The best has the highest, and all are above 0.
func Rank(check model.Check) int {
	switch detail := check.ProofDetail; {
	case check.State != model.CheckPassed:
		return 1
	case check.Flaky, check.Proof == model.Weakened, detail == removesTests, detail == skipsTests:
		return 2
	case check.Proof == model.Proved:
		return 6
	case detail == doesNotLoad:
		return 5
	case check.Proof == model.Unproved:
		return 4
	}
	return 3
}

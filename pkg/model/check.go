package model

import (
	"fmt"
	"time"
)

// CheckState is the outcome of a check.
type CheckState string

// The outcomes. A check that was cut short, for its time or its output, has broken.
const (
	CheckPassed CheckState = "passed"
	CheckFailed CheckState = "failed"
	CheckBroken CheckState = "broken"
)

// Check is one run of the user's check on a commit.
type Check struct {
	State   CheckState `json:"state"`
	Commit  string     `json:"commit"`
	Command string     `json:"command"`
	// Detail says how it ended, such as "exited with 2".
	Detail  string `json:"detail"`
	Seconds int64  `json:"seconds"`
	// Log is the start and the end of its output, as inert text.
	Log string `json:"log"`
	// NotRun says that the set-up or a service has failed before the command could run. It is not stored.
	NotRun bool `json:"-"`
	// Lines counts those that the PR adds or removes.
	Lines int `json:"lines"`
	Evidence
}

// Summary is the result in one line.
func (c Check) Summary() string {
	return fmt.Sprintf("%s on %.10s. It %s, and took %s", c.State, c.Commit, c.Detail, time.Duration(c.Seconds)*time.Second)
}

// Proof is what a PR's tests show of its change. It is empty if forge cannot tell.
type Proof string

// The proofs.
const (
	// Proved means that the new or changed tests fail without the change, and the old ones still pass.
	Proved Proof = "proved"
	// Unproved means that they pass without it too.
	Unproved Proof = "unproved"
	// Untested means that the PR changes no test.
	Untested Proof = "untested"
	// Weakened means that the base's tests fail on the PR's code.
	Weakened Proof = "weakened"
)

// Evidence is a check's proof, with what that rests on. It is zero if none was sought.
type Evidence struct {
	Proof Proof `json:"proof"`
	// ProofDetail explains the proof, or why there is none. It has only forge's own words.
	ProofDetail string `json:"proofDetail"`
	// ProofNames are the first few tests or files that ProofDetail speaks of. An agent may have chosen them.
	ProofNames []string `json:"proofNames,omitempty"`
	// ProofLog is the output of the run that failed, as inert text.
	ProofLog string `json:"proofLog,omitempty"`
	// Flaky says that the check has both passed and failed on the same files.
	Flaky bool `json:"flaky"`
}

// Sought reports whether forge has looked for a proof, even if it has found none.
func (e Evidence) Sought() bool { return e.ProofDetail != "" }

// Word is the evidence in a table's cell. It is empty if there is no proof, unless the check is flaky.
func (e Evidence) Word() string {
	if e.Flaky {
		return "flaky"
	}
	return string(e.Proof)
}

// Finding is the evidence in one line, without the names. It is empty if no proof was sought.
func (e Evidence) Finding() string {
	switch {
	case !e.Sought():
		return ""
	case e.Word() == "":
		return "no proof: " + e.ProofDetail
	}
	return e.Word() + ": " + e.ProofDetail
}

// Alarming reports whether the evidence should catch a reviewer's eye. It blocks nothing.
func (e Evidence) Alarming() bool { return e.Flaky || e.Proof == Weakened }

// WordOnly is what a list needs of the evidence: enough for its Word.
func (e Evidence) WordOnly() Evidence { return Evidence{Proof: e.Proof, Flaky: e.Flaky} }

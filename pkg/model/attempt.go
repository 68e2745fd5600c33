package model

import (
	"fmt"
	"strconv"
)

// Attempt is one that a job has made at its target, in a session of its own.
type Attempt struct {
	Session string `json:"session"`
	Model   string `json:"model"`
	// PR is an ID, or 0.
	PR    int64      `json:"pr"`
	Check CheckState `json:"check"`
	Proof Proof      `json:"proof"`
	Flaky bool       `json:"flaky"`
	Lines int        `json:"lines"`
	// Rank is higher for a better check and proof.
	Rank int `json:"rank"`
	// Step was its last. Reason and Remedy are set if that failed.
	Step   Step   `json:"step"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
	// Note is what the job would have said of its end.
	Note string `json:"note,omitempty"`
}

// Failed reports whether the attempt would have failed a job.
func (a Attempt) Failed() bool { return a.Reason != "" }

// AttemptRows is a table of attempts, with its headings.
func AttemptRows(made []Attempt) [][]string {
	rows := [][]string{{"SESSION", "MODEL", "PR", "CHECK", "PROOF", "LINES", "FAILURE"}}
	for _, a := range made {
		pull, lines := "", ""
		if a.PR != 0 {
			pull = fmt.Sprintf("#%d", a.PR)
		}
		if a.Check != "" {
			lines = strconv.Itoa(a.Lines)
		}
		proof := Evidence{Proof: a.Proof, Flaky: a.Flaky}.Word()
		rows = append(rows, []string{a.Session, a.Model, pull, string(a.Check), proof, lines, fmt.Sprintf("%.80s", a.Reason)})
	}
	return rows
}

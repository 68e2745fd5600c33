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
}

// Summary is the result in one line.
func (c Check) Summary() string {
	return fmt.Sprintf("%s on %.10s. It %s, and took %s", c.State, c.Commit, c.Detail, time.Duration(c.Seconds)*time.Second)
}

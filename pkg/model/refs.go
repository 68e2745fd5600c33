package model

import "fmt"

// Tags are those of the user's that a sandbox may have.
type Tags struct {
	// List has an `ID refs/tags/NAME` line for each. Pack holds the annotated ones, and no commit.
	List []byte `json:"list,omitempty"`
	Pack []byte `json:"pack,omitempty"`
}

// UserBranch is a branch of the user's, by its name in a sandbox.
type UserBranch struct {
	Name string `json:"name"`
	// Commit is its tip, or empty if it is gone. Was is the tip that the session had before, if it had one.
	Commit string `json:"commit"`
	Was    string `json:"was,omitempty"`
	// Rewritten says that Commit does not contain Was.
	Rewritten bool `json:"rewritten,omitempty"`
}

// Moved reports whether the session knows the branch at another commit.
func (b UserBranch) Moved() bool { return b.Was != "" && b.Commit != "" && b.Was != b.Commit }

// Change describes how it has moved.
func (b UserBranch) Change() string {
	if b.Rewritten {
		return fmt.Sprintf("was rewritten, from %.8s to %.8s", b.Was, b.Commit)
	}
	return fmt.Sprintf("has moved from %.8s to %.8s", b.Was, b.Commit)
}

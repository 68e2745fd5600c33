package model

// Added is a commit that was made outside the forge, and that the user has put on a PR.
type Added struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	// Patch is a digest of its changes, by which it is known after a rebase. A merge has none.
	Patch string `json:"patch,omitempty"`
	// FromGitHub is false for one that came from the user's own branch.
	FromGitHub bool `json:"fromGitHub,omitempty"`
	// Reused says that it began as a commit which a checkout brought, so that its changes may be an agent's.
	Reused bool `json:"reused,omitempty"`
}

// Incoming is a change to a session's branch in the forge that its checkout has yet to take.
type Incoming struct {
	Branch string `json:"branch"`
	// Tip is where the branch went, and Earlier are where it was, newest first.
	Tip     string   `json:"tip"`
	Earlier []string `json:"earlier"`
}

// Uncommitted has the id of each file that the user had changed and not committed, by its path. A deleted one has zeros.
type Uncommitted map[string]string

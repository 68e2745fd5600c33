package guestapi

// Extras is what a checkout holds beyond its commit. It goes to the sandbox directly, and never into the forge.
type Extras struct{}

// SaveRequest asks for a checkpoint.
type SaveRequest struct {
	Dir string `json:"dir"`
	// Ref is the new ref to push.
	Ref string `json:"ref"`
	// InForge lists commits that the forge has. The sandbox's own tracking refs prove nothing.
	InForge []string `json:"inForge"`
	// Extras is what the checkout started with, which is not the agent's work.
	Extras *Extras `json:"extras,omitempty"`
	// Previous is the last outcome. If nothing has changed since, it is the outcome again, and nothing is pushed.
	Previous Saved `json:"previous"`
}

// Saved is the outcome of Save.
type Saved struct {
	// Commit is the checkpoint, or empty if there was nothing to save.
	Commit string `json:"commit,omitempty"`
	// Head is the checkout's commit, and Branch its branch, if it has them.
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Commits counts unpushed commits, and Stashes the entries of the stash.
	Commits int  `json:"commits,omitempty"`
	Stashes int  `json:"stashes,omitempty"`
	Loose   bool `json:"loose,omitempty"`
}

// CheckpointSubject is the first line of a checkpoint commit, and names the version of its format.
// The first parent is the checkout's HEAD, with loose files committed on top. Each line of the body is
// "ID LABEL" for one more parent: another branch, a stash, staged content or another worktree.
const CheckpointSubject = "forge checkpoint v1"

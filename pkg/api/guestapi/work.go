package guestapi

// Extras is what a checkout holds beyond its commit. It goes to the sandbox directly, and never into the forge.
// Objects and paths are in the stream that goes with it, so its size is bounded.
type Extras struct {
	// Commit is what the user's changes were made on. Staged is the tree of the index, and Loose that of the files.
	// All three are empty if the user has no changes that go in.
	Commit string `json:"commit,omitempty"`
	Staged string `json:"staged,omitempty"`
	Loose  string `json:"loose,omitempty"`
	// Submodules counts those in the stream, nested ones included.
	Submodules int `json:"submodules,omitempty"`
	// Ignore has the patterns of the user's global ignore file and .git/info/exclude, a line each.
	Ignore string `json:"ignore,omitempty"`
	// Filters is empty unless the user's git has a clean filter.
	Filters Filters `json:"filters,omitzero"`
}

// SaveRequest asks for a checkpoint.
type SaveRequest struct {
	Dir string `json:"dir"`
	// Ref is the new ref to push.
	Ref string `json:"ref"`
	// InForge lists the session's start commit, then the tips of the forge's branches. The sandbox's own
	// tracking refs prove nothing. It lists no checkpoint, because each one has to hold all the work.
	InForge []string `json:"inForge"`
	// Extras is what the checkout started with, which is not the agent's work.
	Extras *Extras `json:"extras,omitempty"`
	// Previous is the last outcome. If nothing has changed since, it is the outcome again, and nothing is pushed.
	Previous Saved `json:"previous"`
	// Dropped is the list of the last reply.
	Dropped []Dropped `json:"dropped,omitempty"`
	// Crashed means that the sandbox died since Previous, so that files may have lost their content.
	Crashed bool `json:"crashed,omitempty"`
	// Urgent asks for the newest content of a large file, however lately it was saved.
	Urgent bool `json:"urgent,omitempty"`
	// Large asks for no checkpoint, but for some of the large files that wait to be pushed to Ref.
	Large bool `json:"large,omitempty"`
	// Tidy lets the guest delete the objects of older checkpoints. No request for large files may be under way.
	Tidy bool `json:"tidy,omitempty"`
}

// SaveReply answers a SaveRequest.
type SaveReply struct {
	Saved
	// About names the last commit and the first few files of a new checkpoint.
	About string `json:"about,omitempty"`
	// Dropped is the request's list, oldest first, with what is newly missing and without what has come back.
	Dropped []Dropped `json:"dropped,omitempty"`
	// Waiting counts the large files that are due, and whose newest content the checkpoint lacks.
	Waiting int `json:"waiting,omitempty"`
}

// MaxDropped bounds a session's list of Dropped.
const MaxDropped = 100

// Dropped is an earlier checkpoint with work that the newest one lacks.
type Dropped struct {
	Commit string `json:"commit"`
	// What describes that work.
	What string `json:"what"`
	// Reset and Crashed say what happened when it went missing.
	Reset   bool `json:"reset,omitempty"`
	Crashed bool `json:"crashed,omitempty"`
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
	// Tags counts the tags and other refs that are no branch, and Operation names what git is in the middle of.
	Tags      int    `json:"tags,omitempty"`
	Operation string `json:"operation,omitempty"`
	// Discarded means that the agent has undone uncommitted changes that came from the user.
	Discarded bool `json:"discarded,omitempty"`
	// Digest is the same for two checkpoints that hold the same work.
	Digest string `json:"digest,omitempty"`
	// Warning says what could not be saved. A workspace with one still holds something that the forge lacks.
	Warning string `json:"warning,omitempty"`
	// Note tells of a damaged repository, or of a file that is large or busy. It is no reason to keep the workspace.
	Note string `json:"note,omitempty"`
}

// Unpushed reports whether the checkpoint holds anything that is neither in the forge's branches nor the user's own.
func (s Saved) Unpushed() bool {
	onlyDiscarded := s.Discarded && !s.Loose && s.Commits+s.Stashes+s.Tags == 0 && s.Operation == ""
	return s.Commit != "" && !onlyDiscarded
}

// RestoreRequest asks for a session's work to be put back in a new checkout of its start commit.
type RestoreRequest struct {
	// Dir is empty if the new checkout is right as it is.
	Dir   string `json:"dir"`
	Saved Saved  `json:"saved"`
	// Pushed names the session's branches in the forge, without refs/heads/.
	Pushed []string `json:"pushed"`
	// State is the commit that holds the agent's conversation, or empty. Its files go below Home.
	State string `json:"state,omitempty"`
	Home  string `json:"home"`
}

// StateRequest asks for the agent's conversation to be saved.
type StateRequest struct {
	Home string `json:"home"`
	// Paths are files and folders, relative to Home.
	Paths []string `json:"paths"`
	// Ref is the new ref to push.
	Ref string `json:"ref"`
}

// CheckpointSubject is the first line of a checkpoint commit, and names the version of its format.
// The first parent is the checkout's HEAD, with loose files committed on top. checkpoint.Parts names the others.
const CheckpointSubject = "forge checkpoint v1"

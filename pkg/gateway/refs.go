package gateway

import (
	"strings"

	"forge/pkg/gateway/refusal"
	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

// maxBranches bounds how many names one session can take.
const maxBranches = 200

// CheckpointPrefix starts every checkpoint ref of a session.
func CheckpointPrefix(session string) string { return "refs/forge/" + session + "/" }

// visible reports whether a session is shown a ref. Other sessions' checkpoints are not offered.
func visible(session, ref string) bool {
	return ref == "HEAD" || strings.HasPrefix(ref, gitwire.BranchPrefix) || strings.HasPrefix(ref, "refs/tags/") ||
		strings.HasPrefix(ref, CheckpointPrefix(session))
}

// refState is what is known of a ref when a push names it.
type refState struct {
	exists bool
	// claim is the zero value for a branch that nobody has claimed.
	claim model.Branch
}

// checkUpdate holds the ref rules: a session creates branches, changes those it created, and adds checkpoints.
func checkUpdate(session string, update gitwire.Update, state refState) *refusal.Refusal {
	const useOwn = "Push to a new branch, or to one that this session created."
	branch, isBranch := strings.CutPrefix(update.Ref, gitwire.BranchPrefix)
	switch {
	case session == "":
		return refusal.New("ref-owner", "this push is no session's", useOwn)
	case update.New == gitwire.ZeroID:
		return refusal.New("ref-delete", "a session deletes nothing", "Leave it for the user.")
	case strings.HasPrefix(update.Ref, CheckpointPrefix(session)):
		if state.exists || update.Old != gitwire.ZeroID {
			return refusal.New("ref-checkpoint", "a checkpoint is never overwritten", "Use a new name.")
		}
		return nil
	case !isBranch:
		return refusal.New("ref-kind", "a session pushes branches, and no tags or other refs", useOwn)
	case state.claim.Name != "" && state.claim.Session == session:
		return nil
	case state.claim.Session != "":
		return refusal.New("ref-owner", "this branch is another session's", useOwn)
	case state.claim.Name != "" || state.exists:
		return refusal.New("ref-owner", "this branch is the user's", useOwn)
	case gitwire.Ambiguous(branch):
		return refusal.New("ref-name", "git could take this name for a commit or another ref", "Choose another name.")
	}
	return nil
}

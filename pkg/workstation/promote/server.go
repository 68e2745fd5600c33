package promote

import (
	"fmt"
	"strings"

	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/github"
)

// A server keeps the journal, and the user's login acts on it. So it may name only a branch or an item that forge made.
const markerPrefix = "<!-- forge:"

// ownBranch has a hyphen for the slash where GitHub has a branch called forge.
var ownBranch = pattern.Lazy(`^forge[/-]\d+-`)

// checkServersBranch keeps a server from choosing a branch such as main for a forced push.
func (r *Run) checkServersBranch(branch string) error {
	if r.Link.Server == nil || branch == r.Branch || ownBranch().MatchString(branch) {
		return nil
	}
	return problem.New(fmt.Sprintf("%s says that this goes to the branch %q, which forge did not name", r.Link.Server.To, branch),
		"If that branch is this PR's alone, name it with --branch.")
}

// checkServersItem keeps a server from choosing someone else's PR or issue to be written over.
func (r *Run) checkServersItem(existing github.Item, marker string) error {
	if r.Link.Server == nil || (strings.HasPrefix(marker, markerPrefix) && strings.Contains(existing.Body, marker)) {
		return nil
	}
	return problem.New(fmt.Sprintf("%s says that this updates %s, whose description lacks forge's mark", r.Link.Server.To, existing.URL),
		"If you promoted it there, add this line to that description: "+marker)
}

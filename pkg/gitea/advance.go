package gitea

import (
	"context"
	"strings"

	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

// emptyPack is a pack of no objects, with its checksum.
const emptyPack = "PACK\x00\x00\x00\x02\x00\x00\x00\x00\x02\x9d\x08\x82\x3b\xd8\xa8\xea\xb5\x10\xad\x6a\xc7\x5c\x82\x3c\xfd\x3e\xd3\x1e"

// Advance moves a PR's branch, which has no protection to lift, to a commit that the forge has.
func (a Actor) Advance(ctx context.Context, pull model.Item, commit string) error {
	return a.push(ctx, []gitwire.Update{{Ref: gitwire.BranchPrefix + pull.Head, Old: pull.HeadID, New: commit}}, strings.NewReader(emptyPack))
}

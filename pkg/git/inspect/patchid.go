package inspect

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"forge/pkg/git"
)

// PatchID returns a digest of a commit's changes that a clean rebase keeps, or "" for a merge.
// Unlike git's own, it tells a change of indentation from none.
func PatchID(ctx context.Context, repo git.Runner, commit Commit) (string, error) {
	if len(commit.Parents) != 1 {
		return "", nil
	}
	digest := sha256.New()
	err := stream(ctx, repo, nil, func(diff *bufio.Reader) error {
		for skip, atStart := false, true; ; {
			part, err := diff.ReadSlice('\n')
			if atStart {
				skip = bytes.HasPrefix(part, []byte("@@")) || bytes.HasPrefix(part, []byte("index "))
			}
			if !skip {
				_, _ = digest.Write(part)
			}
			switch atStart = err == nil; {
			case errors.Is(err, io.EOF):
				return nil
			case err != nil && !errors.Is(err, bufio.ErrBufferFull):
				return err
			}
		}
	}, "diff-tree", "--patch", "--binary", "--no-renames", "--unified=1", commit.Parents[0], commit.ID, "--")
	return hex.EncodeToString(digest.Sum(nil)), err
}

package gitea

import (
	"context"
	"fmt"

	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

// DecidedPrefix starts the refs that KeepDecided makes. No session can have this name, so none sees or changes them.
const DecidedPrefix = "refs/forge/_decided/"

// DecidedRef holds the head that a PR had when the user last decided on it.
func DecidedRef(number int64) string { return fmt.Sprint(DecidedPrefix, number) }

// KeepDecided keeps a PR's head through forced pushes, so that the next review can start from it.
func (a Actor) KeepDecided(ctx context.Context, number int64, decided model.Content) error {
	if decided.Head == "" {
		return nil
	}
	ref := DecidedRef(number)
	refs, err := a.RefsUnder(ctx, ref)
	if err != nil || refs.ID(ref) == decided.Head {
		return err
	}
	return a.pushRefs(ctx, emptyPack, gitwire.Update{Ref: ref, Old: refs.ID(ref), New: decided.Head})
}

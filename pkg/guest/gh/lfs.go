package gh

import (
	"context"
	"fmt"

	"forge/pkg/api/guestapi"
	"forge/pkg/guest/lfsfilter"
)

// UploadLFS sends new git-lfs content ahead of a push, so that the user need not wait for a checkpoint to have it.
// It returns what to say if that fails, which holds up no push.
func UploadLFS(ctx context.Context) string {
	store, err := lfsfilter.CurrentStore(ctx)
	if err != nil || len(lfsfilter.Outgoing(store)) == 0 {
		return ""
	}
	about, err := get[guestapi.About](guestapi.AboutPath)
	if err == nil {
		err = lfsfilter.Upload{Store: store, URL: guestapi.DoorURL + guestapi.CheckpointsPath, Prefix: about.Refs}.Run(ctx)
	}
	if err != nil {
		return inert(fmt.Sprintf("forge: git-lfs content is not in the forge yet, and each checkpoint tries again: %v\n", err))
	}
	return ""
}

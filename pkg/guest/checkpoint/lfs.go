package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"

	"forge/pkg/api/guestapi"
	"forge/pkg/guest/lfsfilter"
)

// saveLFS pushes the content that a checkpoint's pointers stand for. As with large files, what takes long waits for a call of its own.
func (s saver) saveLFS(ctx context.Context, reply *guestapi.SaveReply) error {
	for _, gitDir := range []string{filepath.Join(s.Dir, ".git"), rescueDir(s.Dir)} {
		upload := lfsfilter.Upload{Store: lfsfilter.StoreIn(gitDir), URL: s.url, Prefix: path.Dir(s.Ref) + "/"}
		if !s.Large {
			upload.Quick = inlineBytes
		}
		err := upload.Run(ctx)
		if err != nil && s.Large {
			return err
		}
		if err != nil {
			reply.Warning = cmp.Or(reply.Warning, fmt.Sprintf("git-lfs content is not saved: %v", err))
		}
		if waiting := len(lfsfilter.Outgoing(upload.Store)); waiting > 0 {
			reply.Waiting += waiting
			reply.Note = cmp.Or(reply.Note, "git-lfs content is being saved after the rest")
		}
	}
	return nil
}

package gitea

import (
	"bytes"
	"context"

	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

// PicturesPrefix starts the refs that hold attached pictures. No session can have this name, so none can push there.
// Gitea's own attachments would not be in the backup, and a forge of the user's may have them turned off.
const PicturesPrefix = "refs/forge/_pictures/"

// PicturesOf starts the refs of one session's pictures, and of those of a pruned session that had its name.
func PicturesOf(session string) string { return PicturesPrefix + session + "/" }

// KeepPicture stores a picture as a commit of one file, and returns its link. The caller keeps one at a time for a session.
func (a Actor) KeepPicture(ctx context.Context, session, format string, data []byte) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errTimeout)
	defer cancel()
	file := model.PictureName + "." + format
	commit, pack := gitwire.PackOfOneFile(file, data)
	ref, link := PicturesOf(session)+commit, model.PictureLink(commit, file)
	kept, err := a.RefsUnder(ctx, PicturesOf(session))
	switch {
	case err != nil:
		return "", err
	case kept.ID(ref) == commit:
		return link, nil
	}
	return link, a.push(ctx, []gitwire.Update{{Ref: ref, Old: gitwire.ZeroID, New: commit}}, bytes.NewReader(pack))
}

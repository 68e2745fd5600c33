package gitea

import (
	"bytes"
	"context"
	"errors"

	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

// PicturesPrefix starts the refs that hold attached pictures. No session can have this name, so none can push there.
// Gitea's own attachments would not be in the backup, and a forge of the user's may have them turned off.
const PicturesPrefix = "refs/forge/_pictures/"

// MaxPictures is how many a session can attach.
const MaxPictures = 100

// ErrTooManyPictures means that a session has MaxPictures.
var ErrTooManyPictures = errors.New("the session has no room for another picture")

// PicturesOf starts the refs of one session's pictures.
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
	case len(kept.Refs) >= MaxPictures:
		return "", ErrTooManyPictures
	}
	return link, a.push(ctx, []gitwire.Update{{Ref: ref, Old: gitwire.ZeroID, New: commit}}, bytes.NewReader(pack))
}

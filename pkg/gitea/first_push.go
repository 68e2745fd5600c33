package gitea

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/git/gitwire"
	"forge/pkg/text/problem"
)

// firstPushTimeout is how long a forge gets to notice a push by itself.
const firstPushTimeout = 5 * time.Second

var errStillEmpty = problem.New("the forge has your branch, but takes the repository for empty", "Check the forge's free disk, then try again.")

// AwaitFirstPush waits until the forge has noticed that the repository is not empty. Until then it takes no PR.
// The forge has commit on branch, and the caller holds Importing.
func (r *Repository) AwaitFirstPush(ctx context.Context, branch, commit string) error {
	if r.notEmpty {
		return nil
	}
	err := r.AsOwner().awaitNotEmpty(ctx, firstPushTimeout)
	if errors.Is(err, errStillEmpty) {
		err = r.AsOwner().repeatFirstPush(ctx, branch, commit)
	}
	r.notEmpty = err == nil
	return err
}

func (a Actor) awaitNotEmpty(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout+time.Minute)
	defer cancel()
	for began := time.Now(); time.Since(began) < timeout; time.Sleep(25 * time.Millisecond) {
		if found, _, err := a.api(ctx).GetRepo(Owner, a.slug); err != nil || !found.Empty {
			return err
		}
	}
	return errStillEmpty
}

// repeatFirstPush is for a forge that died before it noticed. Only a new branch makes it look again, and that becomes the default one.
func (a Actor) repeatFirstPush(ctx context.Context, branch, commit string) error {
	temporary := gitwire.Ref{Name: gitwire.BranchPrefix + "first-push-" + rand.Text(), ID: commit}
	if err := a.pushRefs(ctx, emptyPack, gitwire.Update{Ref: temporary.Name, Old: gitwire.ZeroID, New: commit}); err != nil {
		return err
	}
	if err := a.awaitNotEmpty(ctx, time.Minute); err != nil {
		return err
	}
	if _, _, err := a.api(ctx).EditRepo(Owner, a.slug, sdk.EditRepoOption{DefaultBranch: &branch}); err != nil {
		return err
	}
	return a.Delete(ctx, []gitwire.Ref{temporary})
}

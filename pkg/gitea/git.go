package gitea

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"forge/pkg/git/gitwire"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Advertisement returns the repository's refs, as service offers them.
func (a Actor) Advertisement(ctx context.Context, service gitwire.Service) (gitwire.Advertisement, error) {
	path := PagePath(a.slug) + ".git/info/refs?service=" + string(service)
	return fetch(ctx, a, request{method: http.MethodGet, path: path}, gitwire.ReadAdvertisement)
}

// Refs returns the repository's refs.
func (a Actor) Refs(ctx context.Context) (gitwire.Advertisement, error) {
	return a.Advertisement(ctx, gitwire.UploadPack)
}

// RefsUnder returns the refs that begin with one of prefixes. Its time does not depend on how many others there are.
func (a Actor) RefsUnder(ctx context.Context, prefixes ...string) (gitwire.Advertisement, error) {
	return fetch(ctx, a, a.command(gitwire.ListRequest(prefixes)), gitwire.ReadList)
}

func (a Actor) gitRequest(service gitwire.Service, body io.Reader) request {
	header := http.Header{"Content-Type": {"application/x-" + string(service) + "-request"}}
	return request{method: http.MethodPost, path: PagePath(a.slug) + ".git/" + string(service), header: header, body: body}
}

// command is a request in version 2 of git's protocol.
func (a Actor) command(body []byte) request {
	r := a.gitRequest(gitwire.UploadPack, bytes.NewReader(body))
	r.header.Set("Git-Protocol", gitwire.CommandProtocol)
	return r
}

// Serve sends a request to one of git's services, and returns its reply.
func (a Actor) Serve(ctx context.Context, service gitwire.Service, body io.Reader) (io.ReadCloser, error) {
	r := a.gitRequest(service, body)
	r.stream = true
	return a.send(ctx, r)
}

// Push stores pack, and moves one ref.
func (a Actor) Push(ctx context.Context, update gitwire.Update, pack io.Reader) error {
	return a.forge.aroundPush(ctx, a, update, func() error { return a.push(ctx, []gitwire.Update{update}, pack) })
}

// Delete removes refs, each only if it is still where it was.
func (a Actor) Delete(ctx context.Context, refs []gitwire.Ref) error {
	for batch := range slices.Chunk(refs, gitwire.MaxUpdates) {
		var updates []gitwire.Update
		for _, ref := range batch {
			updates = append(updates, gitwire.Update{Ref: ref.Name, Old: ref.ID, New: gitwire.ZeroID})
		}
		if err := a.pushRefs(ctx, "", updates...); err != nil {
			return err
		}
	}
	return nil
}

// emptyPack is a pack of no objects, with its checksum.
const emptyPack = "PACK\x00\x00\x00\x02\x00\x00\x00\x00" +
	"\x02\x9d\x08\x82\x3b\xd8\xa8\xea\xb5\x10\xad\x6a\xc7\x5c\x82\x3c\xfd\x3e\xd3\x1e"

// Advance moves a PR's branch, which has no protection to lift, to a commit that the forge has.
func (a Actor) Advance(ctx context.Context, pull model.Item, commit string) error {
	return a.pushRefs(ctx, emptyPack, gitwire.Update{Ref: gitwire.BranchPrefix + pull.Head, Old: pull.HeadID, New: commit})
}

// Move stores pack, and moves a PR's branch to commit if it is still at the PR's head.
func (a Actor) Move(ctx context.Context, pull model.Item, commit string, pack io.Reader) error {
	return a.push(ctx, []gitwire.Update{{Ref: gitwire.BranchPrefix + pull.Head, Old: pull.HeadID, New: commit}}, pack)
}

// pushRefs is a push of no objects, so it has a deadline. Only one that deletes refs goes without a pack.
func (a Actor) pushRefs(ctx context.Context, pack string, updates ...gitwire.Update) error {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errTimeout)
	defer cancel()
	return a.push(ctx, updates, strings.NewReader(pack))
}

func (a Actor) push(ctx context.Context, updates []gitwire.Update, pack io.Reader) error {
	head := gitwire.Push{Updates: updates, Capabilities: []string{"report-status"}}.Encode()
	reply, err := a.Serve(ctx, gitwire.ReceivePack, io.MultiReader(bytes.NewReader(head), pack))
	if err != nil {
		return err
	}
	defer func() { _ = reply.Close() }()
	if err := gitwire.ReadReport(reply); err != nil {
		return err
	}
	// The forge records the branch after it reports, and gives up on that if the connection closes.
	_, err = io.Copy(io.Discard, reply)
	return err
}

// Pack returns the objects that want and more reach, and haves do not.
func (a Actor) Pack(ctx context.Context, want string, haves []string, more ...string) (io.ReadCloser, error) {
	r := a.command(gitwire.PackRequest(want, haves, more...))
	r.stream = true
	reply, err := a.send(ctx, r)
	if err != nil {
		return nil, err
	}
	pack, err := gitwire.ReadPack(reply)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the forge did not send commit %s: %w", want, err), reply.Close())
	}
	return closeHook{io.NopCloser(pack), func() { _ = reply.Close() }}, nil
}

// firstPushTimeout is how long a forge gets to notice a push by itself.
const firstPushTimeout = 5 * time.Second

var errStillEmpty = problem.New("the forge has your branch, but takes the repository for empty",
	"Check the forge's free disk, then try again.")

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

package gitea

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"forge/pkg/git/gitwire"
)

type statusError struct {
	code int
	text string
}

func (e *statusError) Error() string { return fmt.Sprintf("the forge answered %d: %s", e.code, e.text) }

// send makes a request with no headers but its own, and returns the body of a successful reply.
func (a Actor) send(ctx context.Context, method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	return a.sendWith(ctx, method, path, http.Header{"Content-Type": {contentType}}, body)
}

func (a Actor) sendWith(ctx context.Context, method, path string, header http.Header, body io.Reader) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, a.forge.base+path, body)
	if err != nil {
		return nil, err
	}
	req.Header = header
	a.as.sign(req)
	res, err := a.forge.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if res.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(io.LimitReader(res.Body, 500))
		return nil, errors.Join(&statusError{res.StatusCode, strings.TrimSpace(string(text))}, res.Body.Close())
	}
	return res.Body, nil
}

// Advertisement returns the repository's refs, as service offers them.
func (a Actor) Advertisement(ctx context.Context, service gitwire.Service) (gitwire.Advertisement, error) {
	reply, err := a.send(ctx, http.MethodGet, PagePath(a.slug)+".git/info/refs?service="+string(service), "", nil)
	if err != nil {
		return gitwire.Advertisement{}, err
	}
	defer drain(reply)
	return gitwire.ReadAdvertisement(reply)
}

// Refs returns the repository's refs.
func (a Actor) Refs(ctx context.Context) (gitwire.Advertisement, error) {
	return a.Advertisement(ctx, gitwire.UploadPack)
}

// RefsUnder returns the refs that begin with one of prefixes. Its time does not depend on how many others there are.
func (a Actor) RefsUnder(ctx context.Context, prefixes ...string) (gitwire.Advertisement, error) {
	reply, err := a.command(ctx, gitwire.ListRequest(prefixes))
	if err != nil {
		return gitwire.Advertisement{}, err
	}
	defer drain(reply)
	return gitwire.ReadList(reply)
}

func (a Actor) command(ctx context.Context, request []byte) (io.ReadCloser, error) {
	header := http.Header{"Content-Type": {"application/x-git-upload-pack-request"}, "Git-Protocol": {gitwire.CommandProtocol}}
	return a.sendWith(ctx, http.MethodPost, PagePath(a.slug)+".git/git-upload-pack", header, bytes.NewReader(request))
}

// drain closes a reply so that its connection can be used again.
func drain(reply io.ReadCloser) {
	_, _ = io.Copy(io.Discard, reply)
	_ = reply.Close()
}

// Serve sends a request to one of git's services, and returns its reply.
func (a Actor) Serve(ctx context.Context, service gitwire.Service, request io.Reader) (io.ReadCloser, error) {
	return a.send(ctx, http.MethodPost, PagePath(a.slug)+".git/"+string(service), "application/x-"+string(service)+"-request", request)
}

// Push stores pack, and moves one ref.
func (a Actor) Push(ctx context.Context, update gitwire.Update, pack io.Reader) error {
	push := func() error { return a.push(ctx, []gitwire.Update{update}, pack) }
	if a.forge.own != nil {
		return a.pushOwn(ctx, update, push)
	}
	return push()
}

// Delete removes refs, each only if it is still where it was.
func (a Actor) Delete(ctx context.Context, refs []gitwire.Ref) error {
	for batch := range slices.Chunk(refs, gitwire.MaxUpdates) {
		var updates []gitwire.Update
		for _, ref := range batch {
			updates = append(updates, gitwire.Update{Ref: ref.Name, Old: ref.ID, New: gitwire.ZeroID})
		}
		if err := a.push(ctx, updates, http.NoBody); err != nil {
			return err
		}
	}
	return nil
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

// Pack returns the objects that want reaches and haves do not.
func (a Actor) Pack(ctx context.Context, want string, haves []string) (io.ReadCloser, error) {
	reply, err := a.command(ctx, gitwire.PackRequest(want, haves))
	if err != nil {
		return nil, err
	}
	pack, err := gitwire.ReadPack(reply)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the forge did not send commit %s: %w", want, err), reply.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{pack, reply}, nil
}

package cli

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/guest/transfer"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/paste"
	"forge/pkg/workstation/workspace"
)

// imageTimeout bounds how long the images of one paste hold up the keys that follow it.
const imageTimeout = time.Minute

// pastedImages sends a session the images whose paths the user pastes.
// The screen is the agent's meanwhile, so what there is to say waits until the view ends.
type pastedImages struct {
	mu           sync.Mutex
	sent, failed []string
}

// rewritePaste returns a paste with the path of each image replaced by that of its copy in the sandbox.
func (v *view) rewritePaste(ctx context.Context, text string) string {
	ctx, cancel := context.WithTimeout(ctx, imageTimeout)
	defer cancel()
	return paste.ReplacePaths(text, func(path string) string {
		image, err := paste.ReadImage(path)
		if errors.Is(err, paste.ErrNoImage) {
			return ""
		}
		if err == nil {
			err = workspace.RefuseLinkOut(ctx, path)
		}
		if err == nil {
			err = v.sendImage(ctx, path, image)
		}
		v.images.mu.Lock()
		defer v.images.mu.Unlock()
		if err != nil {
			v.images.failed = append(v.images.failed, path+" did not reach the agent: "+err.Error())
			return ""
		}
		v.images.sent = append(v.images.sent, path)
		return guestapi.PastedDir + "/" + image.Name
	})
}

func (v *view) sendImage(ctx context.Context, path string, image paste.Image) error {
	link := v.link
	link.Reporter = &ui.Console{Err: io.Discard}
	request := api.CopyInRequest{Session: v.session.Name, Source: path + ", which was pasted"}
	request.Path, request.Name, request.Replace = guestapi.PastedDir, image.Name, true
	feed := wire.Stream(func(_ context.Context, w io.Writer) error { return transfer.PackContent(w, image.Content) })
	_, err := control.Converse(ctx, link, api.CopyIn, request, feed, nil)
	return err
}

func (p *pastedImages) report(console *ui.Console) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.sent) > 0 {
		console.Notice("the agent got what you pasted: " + ui.Line(ui.Some(sortedOnce(p.sent), maxNamed)))
	}
	for _, failure := range sortedOnce(p.failed) {
		console.Notice(ui.Line(failure))
	}
}

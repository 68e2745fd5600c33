package session

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/config/privatefile"
	"forge/pkg/model"
	"forge/pkg/sandbox"
	"forge/pkg/text/problem"
)

// give sends a box the user's secrets and copies. It is the last step before the agent or the check,
// so a set-up has neither, and nothing that is restored replaces a copy.
func give(ctx context.Context, box *sandbox.Box, caller Caller, given model.Given, dir string) error {
	if len(given.Secrets)+len(given.Files) == 0 {
		return nil
	}
	request, exchange := guestapi.GiveRequest{Secrets: given.Secrets}, wire.Exchange{}
	if len(given.Files) > 0 {
		request.Dir = dir
		exchange.Feed = func(ctx context.Context, guest *wire.Conn) error {
			copies, err := caller.copies(ctx, given.Files)
			if err != nil {
				return err
			}
			defer func() { _ = copies.Close() }()
			return guest.SendStream(caller.counting("copying your ignored files", copies))
		}
	}
	left, err := sandbox.Call(ctx, box, guestapi.Give, request, exchange)
	if err != nil {
		return problem.Wrap(err, "cannot copy your files into the sandbox", "Check the engine's free disk, or add `--copy none`.")
	}
	if len(left) > 0 {
		caller.Notice("not copied, because git does not ignore them in this checkout: " + nameSome(left))
	}
	return nil
}

// copies returns the stream of some of the user's ignored files.
func (c Caller) copies(ctx context.Context, files []string) (io.ReadCloser, error) {
	if c.Conn == nil {
		return os.Open(storedCopies(c.StoredExtras, files))
	}
	stream, err := api.AskCopies.Ask(ctx, c.Conn, files)
	return io.NopCloser(stream), err
}

// StoreCopies keeps that stream for jobs, beside the file of their extras.
func (c Caller) StoreCopies(ctx context.Context, extras string, files []string) error {
	if len(files) == 0 {
		return nil
	}
	copies, err := c.copies(ctx, files)
	if err != nil {
		return err
	}
	defer func() { _ = copies.Close() }()
	return privatefile.Write(storedCopies(extras, files), copies)
}

func storedCopies(extras string, files []string) string {
	return fmt.Sprintf("%s-%x", extras, sha256.Sum256([]byte(strings.Join(files, "\x00"))))
}

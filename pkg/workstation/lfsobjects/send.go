package lfsobjects

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/git/inspect"
	"forge/pkg/git/lfs"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/provenance"
	"forge/pkg/workstation/workspace"
)

// Sender gives a session content of the user's, as far as they have it, by way of the forge.
type Sender struct {
	Link          control.Link
	Scratch       *workspace.Scratch
	Slug, Session string
}

// Send gives the content that tip has and since lacks, and that of every pointer which the user's commits bring.
func (s Sender) Send(ctx context.Context, since, tip string, commits []inspect.Commit) error {
	users := s.Scratch.Repository().LFSStore(ctx)
	if _, err := os.Stat(string(users)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	tracker := provenance.Tracker{Scratch: s.Scratch, State: s.Link.Paths.State}
	before, beforeErr := lfs.In(ctx, s.Scratch.Transport, since)
	after, afterErr := lfs.In(ctx, s.Scratch.Transport, tip)
	brought, err := tracker.Pointers(ctx, commits)
	if err := cmp.Or(beforeErr, afterErr, err); err != nil {
		return err
	}
	had := map[lfs.Pointer]bool{}
	for _, file := range before {
		had[file.Pointer] = true
	}
	var pointers []lfs.Pointer
	for _, file := range slices.Concat(after, brought) {
		if p := file.Pointer; !had[p] && !tracker.OnlyNamed(p) && users.Has(p) && p.Size <= lfs.MaxSize {
			had[p], pointers = true, append(pointers, p)
		}
	}
	return s.send(ctx, users, pointers)
}

func (s Sender) send(ctx context.Context, store lfs.Store, pointers []lfs.Pointer) error {
	if len(pointers) == 0 {
		return nil
	}
	s.Link.Reporter.Progress("sending git-lfs content")
	carriers, err := control.Call(ctx, s.Link, api.Carriers, s.Slug)
	if err != nil {
		return err
	}
	for _, p := range pointers {
		commit, err := writeCarrier(ctx, s.Scratch, store, p)
		if err == nil && !slices.Contains(carriers[p.OID], commit) {
			err = sendCarrier(ctx, s.Link, s.Scratch, api.Carrier{Slug: s.Slug, Session: s.Session, OID: p.OID, Commit: commit})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func writeCarrier(ctx context.Context, scratch *workspace.Scratch, store lfs.Store, p lfs.Pointer) (string, error) {
	const prefix = "refs/carriers/"
	if err := store.WriteCarriers(ctx, scratch.Git, prefix, []lfs.Pointer{p}); err != nil {
		return "", err
	}
	return scratch.Git.Output(ctx, "rev-parse", "--verify", prefix+p.OID)
}

func sendCarrier(ctx context.Context, link control.Link, scratch *workspace.Scratch, carrier api.Carrier) error {
	feed := wire.Stream(func(ctx context.Context, w io.Writer) error { return scratch.WritePack(ctx, carrier.Commit, nil, w) })
	_, err := control.Converse(ctx, link, api.AddCarrier, carrier, feed, nil)
	return err
}

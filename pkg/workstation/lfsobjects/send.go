package lfsobjects

import (
	"context"
	"io"
	"slices"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/git/inspect"
	"forge/pkg/git/lfs"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/provenance"
	"forge/pkg/workstation/workspace"
)

// Send gives a session the content of the pointers that the user's commits bring, as far as the user has it.
func Send(ctx context.Context, link control.Link, scratch *workspace.Scratch, slug, session string, commits []inspect.Commit) error {
	tracker := provenance.Tracker{Scratch: scratch, State: link.Paths.State}
	files, err := tracker.Pointers(ctx, commits)
	if err != nil || len(files) == 0 {
		return err
	}
	carriers, err := control.Call(ctx, link, api.Carriers, slug)
	if err != nil {
		return err
	}
	sent := map[lfs.Pointer]bool{}
	users := scratch.Repository().LFSStore(ctx)
	for _, file := range files {
		if sent[file.Pointer] || tracker.Brought(file.Pointer) || !users.Has(file.Pointer) || file.Size > lfs.MaxSize {
			continue
		}
		sent[file.Pointer] = true
		link.Reporter.Progress("sending git-lfs content")
		commit, err := writeCarrier(ctx, scratch, users, file.Pointer)
		if err == nil && !slices.Contains(carriers[file.OID], commit) {
			err = sendCarrier(ctx, link, scratch, api.Carrier{Slug: slug, Session: session, OID: file.OID, Commit: commit})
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
	feed := func(ctx context.Context, conn *wire.Conn) error {
		pack, w := io.Pipe()
		defer func() { _ = pack.Close() }()
		go func() { w.CloseWithError(scratch.WritePack(ctx, carrier.Commit, nil, w)) }()
		return conn.SendStream(pack)
	}
	_, err := control.Converse(ctx, link, api.AddCarrier, carrier, feed, nil)
	return err
}

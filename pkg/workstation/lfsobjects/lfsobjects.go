// Package lfsobjects collects the content that commits' git-lfs pointers stand for, and checks and scans it.
package lfsobjects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/docker/go-units"

	"forge/pkg/git/inspect"
	"forge/pkg/git/lfs"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/provenance"
	"forge/pkg/workstation/workspace"
)

// Forge has the content that sessions have made.
type Forge struct {
	// Carriers lists the commits that claim to hold each OID.
	Carriers func(context.Context) (map[string][]string, error)
	Pack     workspace.PackSource
}

// Objects is the content of the pointers that some commits bring, each once.
type Objects struct {
	// Store is a temporary one. It has Found, with the right hash and size.
	Store   lfs.Store
	Found   []lfs.File
	Missing []Missing
	// Warnings are about secrets in Found, and about Missing.
	Warnings []inspect.Warning

	// usersOwn marks the pointers whose content need not have come from the forge.
	usersOwn map[lfs.Pointer]bool
}

// Missing is a pointer whose content cannot be had.
type Missing struct {
	lfs.File
	// Why follows the words "its content".
	Why string
	// Users means that the user committed the pointer.
	Users bool
}

// Gather takes commits, parents first, with the warnings of their scan. It does nothing unless those tell of a pointer.
func Gather(ctx context.Context, tracker provenance.Tracker, forge Forge, commits []inspect.Commit, scanned []inspect.Warning) (Objects, error) {
	objects := Objects{Store: lfs.Store(filepath.Join(tracker.Scratch.Git.Dir, "lfs"))}
	if !slices.ContainsFunc(scanned, func(warning inspect.Warning) bool { return warning.Kind == inspect.LFS }) {
		return objects, nil
	}
	files, err := tracker.Pointers(ctx, commits)
	if err != nil || len(files) == 0 {
		return objects, err
	}
	users, err := tracker.UsersPointers(ctx, files, commits[len(commits)-1].ID)
	if err != nil {
		return objects, err
	}
	carriers, err := forge.Carriers(ctx)
	if err != nil {
		return objects, err
	}
	from := sources{forge, carriers, users, tracker.Scratch.Repository().LFSStore(ctx)}
	objects.usersOwn = users
	seen := map[lfs.Pointer]bool{}
	files = slices.DeleteFunc(files, func(file lfs.File) bool {
		again := seen[file.Pointer]
		seen[file.Pointer] = true
		return again
	})
	if err := checkSize(files, carriers); err != nil {
		return objects, err
	}
	for _, file := range files {
		if err := objects.add(ctx, from, file); err != nil {
			return objects, problem.Wrap(err, fmt.Sprintf("cannot read the git-lfs content of %q", file.Path),
				"Check that TMPDIR has space, then try again.")
		}
	}
	return objects, nil
}

// maxContent bounds what is unpacked from the forge, where gigabytes of zeros take almost no room.
const maxContent = 20 * units.GiB

func checkSize(files []lfs.File, carriers map[string][]string) error {
	var size int64
	for _, file := range files {
		if len(carriers[file.OID]) > 0 {
			size += min(file.Size, lfs.MaxSize)
		}
	}
	if size <= maxContent {
		return nil
	}
	return problem.New(fmt.Sprintf("these commits bring %s of git-lfs content, and forge takes %s at once",
		units.BytesSize(float64(size)), units.BytesSize(maxContent)), "Have the agent take files out of every commit, or split the work.")
}

func (o *Objects) add(ctx context.Context, from sources, file lfs.File) error {
	why, err := from.copy(ctx, o.Store, file.Pointer)
	if err != nil {
		return err
	}
	if why != "" {
		o.Missing = append(o.Missing, Missing{file, why, from.users[file.Pointer]})
		o.Warnings = append(o.Warnings, inspect.Warning{Kind: inspect.LFS, Commit: file.Commit, Path: file.Path, Detail: "its content " + why})
		return nil
	}
	content, err := o.Store.Open(file.Pointer)
	if err != nil {
		return err
	}
	warnings, err := inspect.ScanContent(ctx, file.Commit, file.Path, content)
	o.Found, o.Warnings = append(o.Found, file), append(o.Warnings, warnings...)
	return errors.Join(err, content.Close())
}

// Install adds what was found to the user's own store.
func (o Objects) Install(ctx context.Context, tracker provenance.Tracker) error {
	if len(o.Found) == 0 {
		return nil
	}
	users := tracker.Scratch.Repository().LFSStore(ctx)
	for _, file := range o.Found {
		if !users.Has(file.Pointer) {
			if err := users.CopyFrom(o.Store, file.Pointer); err != nil {
				return problem.Wrap(err, "cannot store the git-lfs content", "Check that "+string(users)+" can be written, then try again.")
			}
		}
		if o.usersOwn[file.Pointer] {
			continue
		}
		if err := tracker.RecordContent(file.Pointer); err != nil {
			return err
		}
	}
	return nil
}

// sources are where content may come from.
type sources struct {
	forge    Forge
	carriers map[string][]string
	// users marks the pointers that may be looked up in usersStore.
	users      map[lfs.Pointer]bool
	usersStore lfs.Store
}

// copy puts p's content in store, or says why it cannot.
func (s sources) copy(ctx context.Context, store lfs.Store, p lfs.Pointer) (why string, err error) {
	if store.Has(p) {
		return "", nil
	}
	why = "is not in the forge"
	if s.users[p] {
		switch err := store.CopyFrom(s.usersStore, p); {
		case errors.Is(err, fs.ErrNotExist):
			why = "is not in your git-lfs store"
		case errors.Is(err, lfs.ErrMismatch):
			why = "is damaged in your git-lfs store"
		default:
			return "", err
		}
	}
	for _, commit := range s.carriers[p.OID] {
		if err := s.receive(ctx, store, p, commit); !errors.Is(err, lfs.ErrMismatch) {
			return "", err
		}
		why = "in the forge does not have the pointer's hash and size"
	}
	return why, nil
}

func (s sources) receive(ctx context.Context, store lfs.Store, p lfs.Pointer, carrier string) error {
	pack, w := io.Pipe()
	defer func() { _ = pack.Close() }()
	go func() { w.CloseWithError(s.forge.Pack(ctx, carrier, nil, w)) }()
	err := store.ReceiveCarrier(p, pack)
	if err == nil {
		_, err = io.Copy(io.Discard, pack)
	}
	return err
}

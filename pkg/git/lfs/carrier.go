package lfs

import (
	"bufio"
	"compress/zlib"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// The forge runs no LFS server. It holds each content in a carrier: a root commit whose one file is that content,
// at refs/forge/SESSION/lfs/OID. A session can put anything there, so whoever reads a carrier checks it.

// RefPrefix begins the carriers' refs among those of a session, which begin with sessionPrefix.
func RefPrefix(sessionPrefix string) string { return sessionPrefix + "lfs/" }

// CarriedBy returns the OID that a ref claims to carry, or "".
func CarriedBy(ref string) string {
	if parts := strings.Split(ref, "/"); len(parts) == 5 && parts[1] == "forge" && parts[3] == "lfs" && IsOID(parts[4]) {
		return parts[4]
	}
	return ""
}

// WriteCarriers makes a carrier for each of pointers in repo, at prefix+OID. The same content gives the same commit.
func (s Store) WriteCarriers(ctx context.Context, repo git.Runner, prefix string, pointers []Pointer) error {
	var script []io.Reader
	for _, p := range pointers {
		file, err := s.Open(p)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		head := fmt.Sprintf("commit %s%s\ncommitter forge <forge@forge.invalid> 0 +0000\ndata 0\nM 100644 inline content\ndata %d\n",
			prefix, p.OID, p.Size)
		script = append(script, strings.NewReader(head), file, strings.NewReader("\n"))
	}
	repo = worktree.Configured(repo, "pack.compression=1", "fastimport.unpackLimit=0")
	return repo.Stream(ctx, io.MultiReader(script...), nil, "fast-import", "--quiet", "--depth=0")
}

// ReceiveCarrier is Receive from the pack of a carrier. A pack of anything else is ErrMismatch.
func (s Store) ReceiveCarrier(want Pointer, pack io.Reader) error {
	const objects, blobKind, maxOther = 3, 3, 4 << 10
	r := bufio.NewReader(pack)
	var header struct{ Signature, Version, Objects uint32 }
	if err := binary.Read(r, binary.BigEndian, &header); err != nil {
		return err
	}
	if header.Objects != objects {
		return ErrMismatch
	}
	for range objects {
		kind, size, err := readObjectHeader(r)
		if err != nil {
			return err
		}
		if kind > blobKind || (kind == blobKind && (size != want.Size || size > MaxSize)) || (kind < blobKind && size > maxOther) {
			break
		}
		content, err := zlib.NewReader(r)
		if err != nil {
			return err
		}
		if kind == blobKind {
			return s.Receive(want, content)
		}
		if _, err := io.Copy(io.Discard, io.LimitReader(content, size+1)); err != nil {
			return err
		}
	}
	return ErrMismatch
}

func readObjectHeader(r *bufio.Reader) (kind byte, size int64, err error) {
	first, err := r.ReadByte()
	var rest uint64
	if err == nil && first&0x80 != 0 {
		rest, err = binary.ReadUvarint(r)
	}
	if rest > 1<<40 {
		err = errors.Join(err, ErrMismatch)
	}
	return first >> 4 & 7, int64(rest<<4) | int64(first&0x0f), err
}

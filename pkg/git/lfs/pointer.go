// Package lfs reads and writes what git-lfs does: pointers, and a store of the content that they stand for.
// It never runs git-lfs, which writes into any repository that it runs in.
package lfs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"

	"forge/pkg/text/pattern"
)

const (
	// MaxPointer is the size from which git-lfs takes a file for content.
	MaxPointer = 1024
	// MaxSize is the most content that one push can carry to the forge.
	MaxSize = 2<<30 - 16<<20

	version = "version https://git-lfs.github.com/spec/v1\n"
)

// Pointer is what a commit holds in place of a file's content.
type Pointer struct {
	// OID is the content's SHA-256.
	OID  string
	Size int64
}

var (
	pointerText = pattern.Lazy(`^version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-\S+ \S+\r?\n)*` +
		`oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})(?:\r?\n)?$`)
	oidText = pattern.Lazy(`^[0-9a-f]{64}$`)
)

// Parse reads a pointer. One with extensions or other line ends gives a Pointer whose String differs from text.
func Parse(text string) (Pointer, bool) {
	if len(text) >= MaxPointer || len(text) < len(version) || text[:len(version)-1] != version[:len(version)-1] {
		return Pointer{}, false
	}
	match := pointerText().FindStringSubmatch(text)
	if match == nil {
		return Pointer{}, false
	}
	size, err := strconv.ParseInt(match[2], 10, 64)
	return Pointer{match[1], size}, err == nil
}

// IsOID reports whether text can name content.
func IsOID(text string) bool { return oidText().MatchString(text) }

// IsContent tells content from a pointer, by a file's first MaxPointer bytes or more. An empty file is its own pointer.
func IsContent(start []byte) bool {
	_, isPointer := Parse(string(start[:min(len(start), MaxPointer)]))
	return len(start) > 0 && !isPointer
}

// String is the pointer as git-lfs commits it.
func (p Pointer) String() string {
	return fmt.Sprintf("%soid sha256:%s\nsize %d\n", version, p.OID, p.Size)
}

// Hash returns the pointer to content.
func Hash(content io.Reader) (Pointer, error) {
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	return Pointer{hex.EncodeToString(hash.Sum(nil)), size}, err
}

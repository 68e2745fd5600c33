// Package lfs reads and writes what git-lfs does: pointers, and a store of the content that they stand for.
// It never runs git-lfs, which writes into any repository that it runs in.
package lfs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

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
	pointerText = pattern.Lazy(`^version (?:https://(?:git-lfs|hawser)\.github\.com/spec/v1|http://git-media\.io/v/2)\n` +
		`oid sha256:([0-9a-f]{64})\nsize (\+?\d+)$`)
	oidText = pattern.Lazy(`^[0-9a-f]{64}$`)
)

// Parse reads all that git-lfs takes for a pointer, so that none passes a review as plain text.
// One with extensions, blank lines or an old version gives a Pointer whose String differs from text.
func Parse(text string) (Pointer, bool) {
	if len(text) >= MaxPointer || !strings.Contains(text, "oid sha256:") {
		return Pointer{}, false
	}
	lines := strings.FieldsFunc(strings.TrimSpace(text), func(r rune) bool { return r == '\r' || r == '\n' })
	last := lines[len(lines)-1]
	lines = slices.DeleteFunc(lines[:len(lines)-1], func(line string) bool { return strings.HasPrefix(line, "ext-") })
	match := pointerText().FindStringSubmatch(strings.Join(append(lines, last), "\n"))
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

// Package checklog bounds a check's output, and tells whether two runs failed in the same way.
package checklog

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/text/pattern"
	"forge/pkg/text/ui"
)

// Kept is the most that a Buffer keeps. A quarter of it is the start, which often has the first error, and the rest the end.
const Kept = 40 << 10

var (
	colour = pattern.Lazy(`\x1b\[[0-9;?]*[A-Za-z]`)
	// noise differs between two runs of one failure: dates and times, durations, addresses, seeds, process ids and temporary names.
	noise = pattern.Lazy(`(?i)\d{4}[-/]\d\d[-/]\d\d|\d+:\d\d:\d\d(?:[.,]\d+)?|\b(?:\d+m)?\d+(?:\.\d+)? ?(?:[nuµm]?s|secs?|seconds?)\b|duration_ms:? [\d.]+|` +
		`\b0x[0-9a-f]{6,}|\b(?:seed|pid|goroutine)\W+\d+|/tmp/[^/\s]+|\(\d+ bytes are left out\)`)
)

// Buffer keeps the start and the end of a stream of any length.
type Buffer struct {
	head, tail []byte
	size       int64
}

// Add appends to the stream.
func (b *Buffer) Add(data []byte) {
	b.size += int64(len(data))
	room := min(len(data), Kept/4-len(b.head))
	b.head, b.tail = append(b.head, data[:room]...), append(b.tail, data[room:]...)
	if len(b.tail) > 2*Kept {
		b.tail = append(b.tail[:0], b.tail[len(b.tail)-Kept:]...)
	}
}

// Size is the length of the whole stream.
func (b *Buffer) Size() int64 { return b.size }

// String returns what is kept, as inert text.
func (b *Buffer) String() string {
	tail := b.tail[max(0, len(b.tail)-(Kept-len(b.head))):]
	text := ui.Text(colour().ReplaceAllString(around(string(b.head), b.size-int64(len(b.head)+len(tail)), string(tail)), ""))
	// Spelling controls out makes binary output longer.
	return Shorten(text, Kept+100)
}

// Shorten leaves the middle out of text that is longer than size.
func Shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(around(text[:size/4], int64(len(text)-size), text[len(text)-(size-size/4):]), "")
}

func around(head string, missing int64, tail string) string {
	if missing == 0 {
		return head + tail
	}
	return fmt.Sprintf("%s\n… (%d bytes are left out)\n%s", head, missing, tail)
}

// IsCut reports whether the middle of a log is left out.
func IsCut(log string) bool { return strings.Contains(log, " bytes are left out)\n") }

// Fingerprint is the same for two logs that differ only in noise, or in the order of their lines, as parallel tests do.
func Fingerprint(log string) string {
	lines := strings.Split(noise().ReplaceAllString(log, ""), "\n")
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}

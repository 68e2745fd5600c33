package checklog

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"forge/pkg/text/ui"
)

// FuzzBuffer checks that a log is bounded and inert, and the same however it arrives.
func FuzzBuffer(f *testing.F) {
	f.Add([]byte("\x1b[31mFAIL\x1b[m in 1.5s\r\nseed 12 at /tmp/a\n"), uint16(0), uint16(2))
	f.Add([]byte("żółć\x00\xff is a line of a log\n"), uint16(4000), uint16(999))
	f.Fuzz(func(t *testing.T, part []byte, repeats, size uint16) {
		log := bytes.Repeat(part, 1+min(int(repeats), 3*Kept/(len(part)+1)))
		var whole, cut Buffer
		whole.Add(log)
		for chunk := range slices.Chunk(log, int(size)+1) {
			cut.Add(chunk)
			if held := len(cut.head) + len(cut.tail); held > 3*Kept {
				t.Fatalf("%d bytes are held", held)
			}
		}
		text := whole.String()
		if cut.String() != text || cut.Size() != int64(len(log)) || len(text) > Kept+200 || ui.Text(text) != text {
			t.Fatalf("%d bytes gave %d whole, and %d in pieces: %.200q", len(log), len(text), len(cut.String()), text)
		}
		text = ui.Text(string(part))
		if short := Shorten(text, int(size)); len(short) > int(size)+50 || ui.Text(short) != short {
			t.Fatalf("shortened to %q", short)
		}
		// The bars keep noise from reaching across the end of a line.
		first, second, _ := strings.Cut(text, "\n")
		if Fingerprint("a|"+first+"|a\na|"+second+"|a") != Fingerprint("a|"+second+"|a\na|"+first+"|a") {
			t.Fatalf("the order of %q and %q matters", first, second)
		}
	})
}

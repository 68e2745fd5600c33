package escape

import (
	"regexp"
	"slices"
	"testing"
	"unicode/utf8"
)

// FuzzFilter checks that only text and whole, harmless sequences come out, and that each mode can be undone.
func FuzzFilter(f *testing.F) {
	f.Add([]byte("é\x1b[31ma\x1b[?1049;2004h\x1b[>1u\x1b[>4;2m\x1b[2;9r\x1b(B\x1b[22;0t\x1b[21t\x1b[5i"), uint8(0))
	f.Add([]byte("\x1b]0;a\a\x1b]52;c;aGk=\a\x1b]8;;https://a.example\x1b\\\x1bPq\x1b\\\xc2\x9d\x1b]11;?\a"), uint8(3))
	harmless := regexp.MustCompile(`^(?:[^\x00-\x06\x10-\x1f\x{80}-\x{9f}]` +
		`|\x1b[()*+#][0-9A-Za-z=>]|\x1b[0-9A-OQ-WYZa-jl-z=>]` +
		`|\x1b\[[ -?]*[@-hj-su-~]|\x1b\[(?:1[468]|2[23][;\d]*)t` +
		`|\x1b\](?:[012489]|1[012]|99|133|777);\PC*(?:\a|\x1b\\))*$`)
	f.Fuzz(func(t *testing.T, output []byte, size uint8) {
		var filter Filter
		var cut []byte
		for chunk := range slices.Chunk(output, int(size)+1) {
			cut = append(cut, filter.Pass(chunk)...)
			if len(filter.pending) > maxSequence {
				t.Fatalf("%d bytes are held back", len(filter.pending))
			}
		}
		whole := pass(string(output))
		if string(cut) != whole || !utf8.ValidString(whole) || !harmless.MatchString(whole) || pass(whole) != whole {
			t.Fatalf("whole %q, in pieces %q, filtered again %q", whole, cut, pass(whole))
		}
		var fresh Filter
		replay := filter.Modes.Replay()
		if shown := fresh.Pass([]byte(replay)); string(shown) != replay || fresh.Modes.Replay() != replay {
			t.Fatalf("the replay %q shows as %q, and sets %q", replay, shown, fresh.Modes.Replay())
		}
		terminal := Filter{Modes: filter.Modes}
		terminal.Pass([]byte(filter.Modes.Undo()))
		if left := terminal.Modes.Undo(); left != "" {
			t.Fatalf("%q is left after the undo", left)
		}
	})
}

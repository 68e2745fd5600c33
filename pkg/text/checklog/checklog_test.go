package checklog

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestABufferKeepsBothEndsHoweverTheStreamIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var buffer Buffer
		var whole strings.Builder
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, Kept/3), 0, 12).Draw(t, "sizes") {
			chunk := strings.Repeat(fmt.Sprintf("%d\n", i), size)
			whole.WriteString(chunk)
			buffer.Add([]byte(chunk))
		}
		all, kept := whole.String(), buffer.String()
		if len(all) > Kept {
			all = fmt.Sprintf("%s\n… (%d bytes are left out)\n%s", all[:Kept/4], len(all)-Kept, all[len(all)-Kept*3/4:])
		}
		if kept != all || len(buffer.tail) > 2*Kept {
			t.Fatalf("it keeps %d bytes of %d, and holds %d", len(kept), whole.Len(), len(buffer.tail))
		}
	})
}

func TestAnyOutputComesOutInertAndBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var buffer Buffer
		buffer.Add([]byte(strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")), rapid.IntRange(1, 2000).Draw(t, "times"))))
		kept := buffer.String()
		if len(kept) > Kept+200 || !utf8.ValidString(kept) || strings.ContainsFunc(kept, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Fatalf("it keeps %d bytes: %.200q", len(kept), kept)
		}
	})
}

func TestOnlyNoiseMakesTwoFailuresTheSame(t *testing.T) {
	for _, c := range []struct {
		one, other string
		same       bool
	}{
		{"--- FAIL: TestA (0.01s)\nFAIL\tapp\t1.203s", "--- FAIL: TestA (0.20s)\nFAIL\tapp\t0.9s", true},
		{"1 failed in 0.12s", "1 failed in 1m3.5s", true},
		{"2026-01-02 10:00:01 open /tmp/Test123/x: denied", "2026-01-03 9:59:59.5 open /tmp/Test987/x: denied", true},
		{"goroutine 7 at 0xc000012345, seed: 41", "goroutine 19 at 0xc000999999, seed: 8", true},
		{"a fails\nb fails", "b fails\na fails", true},
		{"3 failed in 0.12s", "2 failed in 0.12s", false},
		{"main.go:10: got 4, want 5", "main.go:10: got 6, want 5", false},
		{"got 0x1f", "got 0x20", false},
		{"3 suites failed", "2 suites failed", false},
	} {
		if same := Fingerprint(c.one) == Fingerprint(c.other); same != c.same {
			t.Errorf("%q and %q count as the same: %v", c.one, c.other, same)
		}
	}
}

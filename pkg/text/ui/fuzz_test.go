package ui

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// FuzzText checks that what comes out is inert, and that inert text is left alone.
func FuzzText(f *testing.F) {
	f.Add("a\tb\r\nżółć ❤\ufe0f")
	f.Add("\x1b[2J\r\r\n\u009b\u202e\u2028\U000e0041\xff\xe2\x80")
	f.Fuzz(func(t *testing.T, text string) {
		for keep, escaped := range map[string]func(string) string{"\n\t": Text, "": Line} {
			isInert := func(s string) bool {
				return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
					acts := unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) || Invisible(r)
					return acts && !strings.ContainsRune(keep, r)
				})
			}
			got := escaped(text)
			if !isInert(got) || (got == text) != isInert(text) || len(got) > 4*len(text) {
				t.Fatalf("keeping %q, got %q", keep, got)
			}
		}
		if got := Text(text); strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Fatalf("the lines of %q differ", got)
		}
	})
}

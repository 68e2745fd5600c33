// Package ui writes for people: inert text, progress, questions and pages.
package ui

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text makes untrusted text safe for a terminal. Newlines and tabs stay, and CRLF becomes a newline.
// Other controls, characters that hide or reorder text, and invalid bytes are spelled out.
func Text(s string) string {
	return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t")
}

// Line is Text for a value that must not start a line of its own, such as a title or a file name.
func Line(s string) string {
	return escape(s, "")
}

// Invisible reports whether r draws nothing, or changes how its neighbours are drawn.
// The two selectors that choose between text and emoji style are ordinary in prose, and do not count.
func Invisible(r rune) bool {
	if r < utf8.RuneSelf || r == '\ufe0e' || r == '\ufe0f' {
		return false
	}
	return unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func escape(s, keep string) string {
	var out strings.Builder
	out.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1, r < utf8.RuneSelf && unicode.IsControl(r) && !strings.ContainsRune(keep, r):
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case r >= utf8.RuneSelf && (unicode.IsControl(r) || Invisible(r)):
			fmt.Fprintf(&out, "<U+%04X>", r)
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

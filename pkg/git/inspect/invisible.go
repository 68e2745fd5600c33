package inspect

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"forge/pkg/text/ui"
)

const (
	byteOrderMark = '\ufeff'
	nonJoiner     = '\u200c'
	joiner        = '\u200d'
	textStyle     = '\ufe0e'
	emojiStyle    = '\ufe0f'
)

// joiningScripts spell ordinary words with joiners.
var joiningScripts = []*unicode.RangeTable{
	unicode.Arabic, unicode.Syriac, unicode.Nko, unicode.Mongolian, unicode.Devanagari, unicode.Bengali, unicode.Gurmukhi,
	unicode.Gujarati, unicode.Oriya, unicode.Tamil, unicode.Telugu, unicode.Kannada, unicode.Malayalam, unicode.Sinhala,
	unicode.Myanmar, unicode.Khmer, unicode.Tibetan,
}

// hiddenAt reports whether a character that hides something starts at text[i]. Offset 0 must be the start of the whole text.
func hiddenAt(text []byte, i int) bool {
	r, size := utf8.DecodeRune(text[i:])
	if !ui.Invisible(r) && !isStyle(r) {
		return false
	}
	before, _ := utf8.DecodeLastRune(text[:i])
	after, _ := utf8.DecodeRune(text[i+size:])
	switch {
	case isStyle(r):
		// One picks a symbol's style. A run of them, or one on a letter, carries data.
		return isStyle(before) || before < utf8.RuneSelf && unicode.IsLetter(before)
	case r == byteOrderMark:
		return i > 0
	case r == joiner && (isEmoji(before) || before == emojiStyle) && isEmoji(after):
		return false
	case r == joiner, r == nonJoiner:
		return !unicode.In(before, joiningScripts...) || after < utf8.RuneSelf && unicode.IsLetter(after)
	}
	return !inFlag(text, i)
}

func isStyle(r rune) bool { return r == textStyle || r == emojiStyle }

func isEmoji(r rune) bool {
	return r >= 0x2190 && r <= 0x2bff || r >= 0x1f000 && r <= 0x1faff
}

// inFlag reports whether text[i] is in the flag of England, Scotland or Wales. Any other use of tags spells hidden ASCII.
func inFlag(text []byte, i int) bool {
	const start, end = "\U0001f3f4\U000e0067\U000e0062", "\U000e007f"
	for _, region := range []string{"\U000e0065\U000e006e\U000e0067", "\U000e0073\U000e0063\U000e0074", "\U000e0077\U000e006c\U000e0073"} {
		flag := []byte(start + region + end)
		if bytes.Contains(text[max(0, i-len(flag)+1):min(len(text), i+len(flag))], flag) {
			return true
		}
	}
	return false
}

// amidText tells prose in a binary file from bytes that happen to decode.
func amidText(text []byte, i int) bool {
	near := text[max(0, i-32):min(len(text), i+32)]
	const cutAtEdges = 2 * (utf8.UTFMax - 1)
	return len(bytes.ToValidUTF8(near, nil)) >= len(near)-cutAtEdges
}

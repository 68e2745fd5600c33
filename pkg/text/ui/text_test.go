package ui

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(1000)
	m.Run()
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range []string{"", `a\x1b <b>`, "naïve e\u0301 日本語 שלום", "\u2764\ufe0f", "\ufffd"} {
		if Text(text) != text || Line(text) != text {
			t.Errorf("%q became %q and %q", text, Text(text), Line(text))
		}
	}
}

func TestWhatATerminalWouldActOnIsSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b]52;c;eA==\a":  `\x1b]52;c;eA==\x07`,
		"bad\rgood\b\x7f":   `bad\x0dgood\x08\x7f`,
		"\u009b2J \x9b2J":   `<U+009B>2J \x9b2J`,
		"a\u202eb\u200b":    "a<U+202E>b<U+200B>",
		"\U000e0041\u2028":  "<U+E0041><U+2028>",
		"\u3164\U000e0100x": "<U+3164><U+E0100>x",
	} {
		if Text(text) != want || Line(text) != want {
			t.Errorf("%q became %q and %q", text, Text(text), Line(text))
		}
	}
}

func TestOnlyTextKeepsItsLines(t *testing.T) {
	const text = "a\r\n\tb\n"
	if Text(text) != "a\n\tb\n" || Line(text) != `a\x0d\x0a\x09b\x0a` {
		t.Errorf("got %q and %q", Text(text), Line(text))
	}
}

func TestAnyBytesBecomeInertAndStaySo(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\r", "\n", "\x1b", "\xc2", "\x9b", "\xe2\x80", "\xae", "\u2066"}))
	live := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }
	rapid.Check(t, func(t *rapid.T) {
		raw := strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "pieces"), "")
		text, line := Text(raw), Line(raw)
		shown := strings.NewReplacer("\n", "", "\t", "").Replace(text) + line
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, live) || Text(text) != text || Line(line) != line {
			t.Fatalf("got %q and %q", text, line)
		}
	})
}

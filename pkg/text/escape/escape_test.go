package escape

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(3000)
	m.Run()
}

func pass(text string) string { return string(new(Filter).Pass([]byte(text))) }

func TestDrawingPasses(t *testing.T) {
	for _, text := range []string{
		"plain\ttext\r\n\a\b", "żółć 世界 👩‍💻", "\x1b[38;2;1;2;3mcolour\x1b[m", "\x1b[4:3m", "\x1b[?1049h\x1b[2J\x1b[1;1H", "\x1b[>1u\x1b[?u\x1b[c",
		"\x1b7\x1b8\x1bM\x1b(B\x1b=", "\x1b]0;✳ a title\a", "\x1b]11;?\x1b\\", "\x1b]8;id=1;https://example.com/a?b\x1b\\link\x1b]8;;\x1b\\",
		"\x1b]9;4;1;50\a", "\x1b]9;Done\a", "\x1b[22;0t\x1b[18t", "\x1b[2 q", "\x1b]4;0;?\a",
	} {
		if got := pass(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestWhatActsOnTheHostIsDropped(t *testing.T) {
	for name, text := range map[string]string{ // #nosec G101 -- no credential
		"clipboard write":         "\x1b]52;c;aGk=\a",
		"the colour of text":      "\x1b]10;#000000\a",
		"a colour of the palette": "\x1b]4;1;?;2;#000000\a",
		"clipboard read":          "\x1b]52;c;?\x1b\\",
		"with a leading zero":     "\x1b]052;c;aGk=\a",
		"iTerm's file":            "\x1b]1337;File=name=YQ==:aGk=\a",
		"kitty's transfer":        "\x1b]5113;ac=send\x1b\\",
		"kitty's graphics":        "\x1b_Gt=f;L2V0Yy9wYXNzd2Q=\x1b\\",
		"tmux's passthrough":      "\x1bPtmux;\x1b\x1b]52;c;aGk=\a\x1b\\",
		"ConEmu's run":            "\x1b]9;7;calc\a",
		"a link to a program":     "\x1b]8;;ssh://host\x1b\\",
		"the working folder":      "\x1b]7;file://host/tmp\a",
		"a title report":          "\x1b[21t",
		"printing":                "\x1b[5i",
		"leaving UTF-8":           "\x1b%@",
		"answerback and ZMODEM":   "\x05\x18",
		"eight-bit introducers":   "\xc2\x9d\xc2\x90",
		"a control in a title":    "\x1b]0;a\xc2\x9c\xc2\x9d52;c;aGk=\a",
		"one that is far too big": "\x1b]0;" + strings.Repeat("a", 1<<20) + "\a",
	} {
		if got := pass("<" + text + ">"); got != "<>" {
			t.Errorf("%s: got %.80q", name, got)
		}
	}
	if got := pass("\x1b]52;never closed\nnext line"); got != "next line" {
		t.Errorf("an unclosed sequence left %q", got)
	}
}

func TestAnyOutputIsSafeHoweverItIsCut(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\x1b", "]", "[", "P", "_", "\\", "\a", "52;", "0;", "8;;", "c;", "21", "t", "m", "a", "\n", "\x00", "\x18", "\x7f", "\xc2", "\x9d", "\x9c", "é", " ", "%",
	})
	acting := regexp.MustCompile(`\x1b[^\[\]()*+#0-9A-OQ-WYZa-jl-z=>\\]|\x1b\][^08]|\x1b\[21t|[\x00\x18\x{80}-\x{9f}]`)
	rapid.Check(t, func(t *rapid.T) {
		chunks := rapid.SliceOf(pieces).Draw(t, "chunks")
		var filter Filter
		var cut []byte
		for _, chunk := range chunks {
			cut = append(cut, filter.Pass([]byte(chunk))...)
		}
		whole := pass(strings.Join(chunks, ""))
		if string(cut) != whole || !utf8.ValidString(whole) || acting.MatchString(whole) || pass(whole) != whole {
			t.Fatalf("whole %q, in pieces %q, filtered again %q", whole, cut, pass(whole))
		}
	})
}

func TestModesAreUndoneAndReplayed(t *testing.T) {
	var filter Filter
	filter.Pass([]byte("\x1b[?2004;1049h\x1b[?25l\x1b[>1u\x1b[>4;2m\x1b[?1000h\x1b[?1000l\x1b[31m\x1b[2;9r"))
	if got, want := filter.Modes.Replay(), "\x1b[?1049h\x1b[?2004h\x1b[?25l\x1b[>1u\x1b[>4;2m"; got != want {
		t.Errorf("replay %q, want %q", got, want)
	}
	undo := filter.Modes.Undo()
	if want := "\x1b[<u\x1b[>4m\x1b7\x1b[r\x1b8\x1b[m\x1b[?1049l\x1b[?2004l\x1b[?25h"; undo != want {
		t.Errorf("undo %q, want %q", undo, want)
	}
	if filter.Pass([]byte(undo)); filter.Modes.Undo() != "" {
		t.Errorf("%q is left after the undo", filter.Modes.Undo())
	}
}

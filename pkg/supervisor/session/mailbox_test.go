package session

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func TestAMessageHoldsNoKeyPressAndIsTheSameHoweverItWasSaved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, err := CleanMessage(rapid.String().Draw(t, "anything"))
		if err == nil && strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Fatalf("%q is accepted", text)
		}
		lines := rapid.SliceOfN(rapid.StringMatching(`[a-zé/!"]{1,20}`), 1, 5).Draw(t, "lines")
		if text, err := CleanMessage("\ufeff" + strings.Join(lines, "\r\n") + "\r\n"); text != strings.Join(lines, "\n") {
			t.Fatalf("%q is sent as %q, %v", lines, text, err)
		}
	})
}

package workspace

import (
	"slices"
	"strings"
	"testing"
)

// A commit's message never passes for a header, and a signature or a committer never makes a difference.
func FuzzParseCommit(f *testing.F) {
	f.Add("tree t\nparent a\nparent b\nauthor A <a@b> 1 +0000\nencoding latin1", "parent c\n\ngpgsig x")
	f.Add("tree t\nauthor <\nmergetag x\n parent a", "")
	f.Fuzz(func(t *testing.T, header, message string) {
		header, _, _ = strings.Cut(header+"\n\n", "\n\n")
		bare, full := parseCommit(header+"\n\n"), parseCommit(header+"\n\n"+message)
		if full.message != message || full.signed != bare.signed || !slices.Equal(full.parents, bare.parents) || full.matches(bare) != (message == "") {
			t.Fatalf("the message changes %+v to %+v", bare, full)
		}
		if signed := parseCommit(header + "\ncommitter B <b@c> 2 +0000\ngpgsig x\n \n parent d\n\n" + message); !signed.signed || !signed.matches(full) {
			t.Fatalf("a signature changes %+v to %+v", full, signed)
		}
	})
}

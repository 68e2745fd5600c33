package checkpoint

import (
	"slices"
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/gitwire"
	"forge/pkg/text/ui"
)

// FuzzParts checks that any label survives a checkpoint's message, and that any message gives usable branches.
func FuzzParts(f *testing.F) {
	id := strings.Repeat("a", 40)
	f.Add("branch "+id+" \"a/b\"\nstash "+id+" \"A\"\nhead - \"main\"\nother "+id+" \"\\u202e\"\n", "part-1")
	f.Add("later "+id+" \"x\"\n", "a\"\nbranch "+id+" \"b.lock")
	f.Fuzz(func(t *testing.T, body, label string) {
		written := []Part{{Label: label, Kind: kindHead}, {Commit: id, Label: label, Kind: Branch}}
		if read := decode(encode(written)); !slices.Equal(read, written) {
			t.Fatalf("wrote %q, and read %q", written, read)
		}
		if parts := Parts("x" + guestapi.CheckpointSubject + "\n\n" + body); parts != nil {
			t.Fatalf("another subject gave %q", parts)
		}
		parts := Parts(encode(written) + body)
		if len(parts) == 0 || len(parts) > MaxParts {
			t.Fatalf("got %d parts", len(parts))
		}
		for i, part := range parts {
			isValid := gitwire.IsID(part.Commit) && gitwire.ValidRef("refs/heads/session/"+part.Label)
			if !isValid || !part.isWork() || ui.Line(part.Label) != part.Label {
				t.Fatalf("got %q", part)
			}
			for _, earlier := range parts[:i] {
				a, b := strings.ToLower(part.Label)+"/", strings.ToLower(earlier.Label)+"/"
				if strings.HasPrefix(a, b) || strings.HasPrefix(b, a) {
					t.Fatalf("%q and %q cannot both be branches", part.Label, earlier.Label)
				}
			}
		}
	})
}

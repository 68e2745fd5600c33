package checkpoint

import (
	"slices"
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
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

// FuzzDamage reads any content as git's own files and as a patch. Only whole ids may come out, and no line may pass for a header.
func FuzzDamage(f *testing.F) {
	id := strings.Repeat("a", 40)
	f.Add(id + " " + id + " A <a@b> 1 +0000\tcheckout: moving from a to b\n")
	f.Add(id + " refs/heads/a\n")
	f.Add("ref: refs/heads/a\n")
	f.Add("diff \n--- \"a\"\n+++ b\t\n@@\n+c\n-")
	gitDir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"HEAD", "packed-refs", "refs/heads/a", "logs/HEAD", "logs/refs/heads/a", "logs/refs/stash"} {
			if err := git.WriteFile(gitDir, name, content); err != nil {
				t.Fatal(err)
			}
		}
		found := readRemains(gitDir)
		ids := append(commitsOf(slices.Concat(found.branches, found.stashes)), found.head)
		moves, _ := saver{gitDir: gitDir}.readMoves()
		for _, m := range moves {
			ids = append(ids, m.from, m.to)
		}
		if slices.ContainsFunc(ids, func(id string) bool { return id != "" && !gitwire.IsID(id) }) || len(moves) > maxMoves {
			t.Fatalf("got %q and %+v", found, moves)
		}
		patchLines(content)
		const last = "+the last line of the file"
		files := patchLines("diff \n+++ a\n@@\n+" + strings.ReplaceAll(content, "\n", "\n+") + "\n" + last + "\n")
		if len(files) != 1 || !slices.Contains(files["a"], last) {
			t.Fatalf("the patch changes %q", files)
		}
	})
}

package inspect

import (
	"bufio"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"forge/pkg/git/worktree"
	"forge/pkg/text/ui"
)

// FuzzDiff checks that a diff is shown whole and inert, and that no content or name hides a conflict marker.
func FuzzDiff(f *testing.F) {
	f.Add("diff --git a/a b/a\n+++ b/a\n@@ -1 +1,2 @@\n-a\r\n+\x1b[2J\u202e\n+<<<<<<< b\n", "a b", uint16(0))
	f.Add("é\r\n++ b/other\n>>>>>>>>\n", "\"\xff\n", uint16(pieceSize-1))
	plain := strings.NewReplacer(bold, "", red, "", green, "", cyan, "", reset, "")
	f.Fuzz(func(t *testing.T, text, path string, padding uint16) {
		text = strings.Repeat("a", int(padding)%(2*pieceSize)) + text
		for _, colour := range []bool{false, true} {
			var shown strings.Builder
			err := render(iotest.HalfReader(strings.NewReader(text)), &shown, colour)
			if err != nil || plain.Replace(shown.String()) != ui.Text(text) {
				t.Fatalf("shown as %q, %v", shown.String(), err)
			}
		}
		if _, err := MarkersInDiff(strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
		path = path[:min(len(path), pieceSize/8)]
		added := "+" + strings.ReplaceAll(text, "\n", "\n+") + "\n+<<<<<<< ours\n"
		diff := "diff --git\n+++ " + strconv.Quote("b/"+path) + "\n@@ -0,0 +1 @@\n" + added
		got, err := MarkersInDiff(strings.NewReader(diff))
		if err != nil || len(got) != 1 || got[0].Path != path || got[0].Line > strings.Count(added, "\n") {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

// FuzzRecords checks that a name or a commit comes out of git's listings as it went in, and shifts nothing after it.
func FuzzRecords(f *testing.F) {
	f.Add(":a\tb\n", "tree a\nauthor A <a@b> 1 +0000\n\nSubject\x00\n\nBody")
	f.Add("-", "id\x00::100644 100644 100644 a b c MM\x00a\x00")
	f.Add("a", "1\t2\t\x00old\x00new\x00-\t-\tb\x00")
	reader := func(text string) *bufio.Reader { return bufio.NewReader(strings.NewReader(text)) }
	f.Fuzz(func(t *testing.T, path, raw string) {
		changes, _ := readChanges(reader(raw), "id")
		stats, _ := readStats(reader(raw))
		if 2*len(changes) > strings.Count(raw, "\x00") || len(stats) > strings.Count(raw, "\x00") {
			t.Fatalf("got %+v and %+v", changes, stats)
		}
		store := objects{io.Discard, reader(strings.Repeat(fmt.Sprintf("id commit %d\n%s\n", len(raw), raw), 2))}
		for range 2 {
			header, message, err := store.commit("id")
			if err != nil || (header != raw && header+"\n\n"+message != raw) || strings.Contains(author(header), "\n") {
				t.Fatalf("got %q and %q by %q, %v", header, message, author(header), err)
			}
		}
		if path == "" || strings.Contains(path, "\x00") {
			return
		}
		record := ":000000 100644 a b A\x00" + path + "\x00"
		want := change{path, []worktree.Entry{{Mode: "000000", ID: "a", Path: path}}, worktree.Entry{Mode: "100644", ID: "b", Path: path}}
		changes, err := readChanges(reader("id\x00"+record+record+"next\x00"), "id")
		if err != nil || !reflect.DeepEqual(changes, []change{want, want}) {
			t.Fatalf("got %+v, %v", changes, err)
		}
		stats, err = readStats(reader("1\t2\t\x00" + path + "\x00" + path + "\x00-\t-\t" + path + "\x00"))
		wanted := []FileStat{{Path: path, OldPath: path, Added: 1, Deleted: 2}, {Path: path, Binary: true}}
		if err != nil || !slices.Equal(stats, wanted) {
			t.Fatalf("got %+v, %v", stats, err)
		}
	})
}

// FuzzScanText checks that no surroundings hide a token, a reordering character or the name of a hook.
func FuzzScanText(f *testing.F) {
	f.Add("api_key = \"", "\" https://a:b@c.example Bearer abcdefgh")
	f.Add("\ufeff\x00\xff👩\u200d💻\n", "\\n-----BEGIN PRIVATE KEY-----\n")
	token := "ghp_" + "q7Zx2LmV9cRt4KbN8sWd1HyG6fJp3AeU5oTi"
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + " " + token + " " + after
		warnings, err := ScanText("body", text)
		if err != nil || !slices.ContainsFunc(warnings, func(w Warning) bool { return w.Kind == Secret }) {
			t.Fatalf("no secret among %+v, %v", warnings, err)
		}
		for _, w := range warnings {
			if w.Line < 1 || w.Line > 1+strings.Count(text, "\n") || ui.Line(w.Detail) != w.Detail {
				t.Fatalf("got %#v", w)
			}
		}
		if masked := Mask(text); strings.Contains(masked, " "+token+" ") {
			t.Fatalf("masked as %q", masked)
		}
		warnings, _ = ScanText("body", strings.ReplaceAll(before+"\u202e"+after, "\x00", " "))
		if !slices.ContainsFunc(warnings, func(w Warning) bool { return w.Kind == Invisible }) {
			t.Fatalf("no invisible character among %+v", warnings)
		}
		if !slices.ContainsFunc(classify(before+"/.Husky./"+after), func(c pathClass) bool { return c.kind == Hook }) {
			t.Fatal("the hook has no warning")
		}
	})
}

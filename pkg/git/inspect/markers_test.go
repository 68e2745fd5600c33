package inspect

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const conflicted = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n"

func markersBetween(f fixture, before, after files) string {
	f.Helper()
	from := f.commit(before)
	warnings, err := Markers(f.Context(), f.repo, from, f.commit(after, from))
	f.check(err)
	var places []string
	for _, w := range warnings {
		places = append(places, fmt.Sprintf("%s:%d", w.Path, w.Line))
	}
	return strings.Join(places, " ")
}

func TestOnlyAddedConflictMarkersAreFound(t *testing.T) {
	f := newFixture(t)
	base := files{"a": "one\ntwo\n", "example": conflicted}
	for name, c := range map[string]struct {
		after files
		want  string
	}{
		"a conflict":         {base.with(files{"a": "one\n" + conflicted}), "a:2"},
		"CRLF":               {base.with(files{"a": strings.ReplaceAll(conflicted, "\n", "\r\n")}), "a:1"},
		"half a resolution":  {base.with(files{"a": "one\ntwo\n>>>>>>> topic"}), "a:3"},
		"longer markers":     {base.with(files{"a": "<<<<<<<<<< x\n==========\n>>>>>>>>>> y\n"}), "a:1"},
		"odd names":          {base.with(files{"b c": conflicted + "1", "d\te": conflicted + "2"}), "b c:1 d\te:1"},
		"a second in a file": {base.with(files{"example": conflicted + "<<<<<<< new\n"}), "example:6"},
		"text like a diff":   {base.with(files{"a": "++ b/other\ndiff x\n" + conflicted}), "a:3"},

		"an edit beside old ones": {base.with(files{"example": "new\n" + conflicted}), ""},
		"old ones that move":      {files{"a": "one\ntwo\n" + conflicted}, ""},
		"old ones in CRLF":        {base.with(files{"example": strings.ReplaceAll(conflicted, "\n", "\r\n")}), ""},
		"a heading":               {base.with(files{"a.md": "Heading\n=======\n"}), ""},
		"ornaments":               {base.with(files{"a": ">>>>>>>\n<<<<<<<<<<<< x >>>>>>>>>>>>\n>>> 1\n <<<<<<< HEAD\n"}), ""},
		"within a long line":      {base.with(files{"a": strings.Repeat("x", pieceSize-1) + "+<<<<<<< HEAD\n"}), ""},
	} {
		if got := markersBetween(f, base, c.after); got != c.want {
			t.Errorf("%s: found %q, want %q", name, got, c.want)
		}
	}
}

func TestMarkersAreFoundWhenAFileHasMoreOfThem(t *testing.T) {
	f := newFixture(t)
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"<<<<<<< HEAD\n", "=======\n", "text\n", "-- a/x\n", "@@ -1 +1 @@\n"}), 0, 6)
	count := func(lines []string) int {
		return len(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line[0] != '<' }))
	}
	rapid.Check(t, func(t *rapid.T) {
		before, after := lines.Draw(t, "before"), lines.Draw(t, "after")
		got := markersBetween(f, files{"a": strings.Join(before, "")}, files{"a": strings.Join(after, "")})
		if (got != "") != (count(after) > count(before)) {
			t.Fatalf("found %q", got)
		}
	})
}

package inspect

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/text/ui"
)

func TestStat(t *testing.T) {
	f := newFixture(t)
	base := f.commit(files{"a\t\n": "1\n2\n", "old": "same\n"})
	head := f.commit(files{"a\t\n": "1\n3\n4\n", "b": "\x00", "new": "same\n"}, base)
	for from, want := range map[string][]FileStat{
		base: {{Path: "a\t\n", Added: 2, Deleted: 1}, {Path: "b", Binary: true}, {Path: "new", OldPath: "old"}},
		"":   {{Path: "a\t\n", Added: 3}, {Path: "b", Binary: true}, {Path: "new", Added: 1}},
		head: nil,
	} {
		if got, err := Stat(t.Context(), f.repo, from, head); err != nil || !slices.Equal(got, want) {
			t.Errorf("from %q: got %+v, %v; want %+v", from, got, err, want)
		}
	}
}

func TestWriteDiff(t *testing.T) {
	f := newFixture(t)
	base := f.commit(files{"a\u202e": "old\n"})
	head := f.commit(files{"a\u202e": "++ b/fake\nx\x1b[2J\ry\r\n"}, base)
	for colour, want := range map[bool]string{
		false: "+++ b/a<U+202E>\n@@ -1 +1,2 @@\n-old\n+++ b/fake\n+x\\x1b[2J\\x0dy\n",
		true: bold + "+++ b/a<U+202E>" + reset + "\n" + cyan + "@@ -1 +1,2 @@" + reset + "\n" + red + "-old" + reset + "\n" +
			green + "+++ b/fake" + reset + "\n" + green + `+x\x1b[2J\x0dy` + reset + "\n",
	} {
		if got := f.diff(base, head, colour); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end %q", got, want)
		}
	}
}

func TestWriteDiffStopsWithItsReader(t *testing.T) {
	f := newFixture(t)
	head := f.commit(files{"a": strings.Repeat("x", 1<<20)})
	pager, w := io.Pipe()
	f.check(pager.Close())
	if err := WriteDiff(t.Context(), f.repo, "", head, w, true); !errors.Is(err, io.ErrClosedPipe) {
		t.Fatalf("got %v", err)
	}
}

func TestRenderEscapesLikeText(t *testing.T) {
	plain := strings.NewReplacer(bold, "", red, "", green, "", cyan, "", reset, "")
	parts := rapid.SampledFrom([]string{"\r", "\n", "\x1b[31m", "é", "😀", "\u202e", "\u009b", "\x80", "\xf0", "+", "@@", "diff "})
	rapid.Check(t, func(t *rapid.T) {
		diff := strings.Repeat("+", pieceSize-rapid.IntRange(0, 8).Draw(t, "back")) + strings.Join(rapid.SliceOf(parts).Draw(t, "parts"), "")
		var out strings.Builder
		// Apart, the two halves make the scanner cut the line before it has seen the end.
		cut := min(len(diff), pieceSize+1)
		if err := render(io.MultiReader(strings.NewReader(diff[:cut]), strings.NewReader(diff[cut:])), &out, true); err != nil {
			t.Fatal(err)
		}
		if got, want := plain.Replace(out.String()), ui.Text(diff); got != want {
			t.Fatalf("got %q, want %q", strings.TrimLeft(got, "+"), strings.TrimLeft(want, "+"))
		}
	})
}

func TestReadStatsRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var raw string
		var want []FileStat
		for _, path := range rapid.SliceOf(anyPath).Draw(t, "paths") {
			stat, counts := FileStat{Path: path, Binary: rapid.Bool().Draw(t, "binary")}, "-\t-\t"
			if !stat.Binary {
				stat.Added, stat.Deleted = rapid.IntMin(0).Draw(t, "added"), rapid.IntMin(0).Draw(t, "deleted")
				counts = fmt.Sprintf("%d\t%d\t", stat.Added, stat.Deleted)
			}
			if rapid.Bool().Draw(t, "renamed") {
				stat.OldPath = anyPath.Draw(t, "old")
				counts += "\x00" + stat.OldPath + "\x00"
			}
			raw, want = raw+counts+path+"\x00", append(want, stat)
		}
		if got, err := readStats(bufio.NewReader(strings.NewReader(raw))); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	})
}

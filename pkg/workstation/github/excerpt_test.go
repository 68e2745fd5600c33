package github

import (
	"io"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/text/ui"
)

const (
	stamp   = "2026-01-01T10:00:00.1234567Z "
	exited  = errorMark + "Process completed with exit code 1."
	cleanUp = "\nPost job cleanup.\ngit version\nCleaning up orphan processes\n"
	// maxExcerpt is two steps, each with its title, clues and tail.
	maxExcerpt = 2 * (maxTail + (maxClues+3)*(maxLine+4))
)

func TestAnExcerptIsWhatLeadsUpToTheErrorHoweverTheLogIsWritten(t *testing.T) {
	for name, c := range map[string]struct{ log, want string }{
		"one step": {"set-up\n##[group]Run build\nbuilt\n##[group]Run test\n##[endgroup]\nboom\n" + exited + cleanUp, "Run test\nboom\n" + exited},
		"later steps": {
			"##[group]Run test\nboom\n" + exited + "\nafterwards\n##[group]Run upload\n" + strings.Repeat("uploaded\n", 500) + cleanUp, "Run test\nboom\n" + exited,
		},
		"three failures": {"##[group]Run a\n##[error]1\n##[group]Run b\n##[error]2\n##[group]Run c\n##[error]3" + cleanUp, "Run a\n##[error]1\n\nRun c\n##[error]3"},
		"an early cause": {
			"##[group]Run test\n--- FAIL: TestX\n" + strings.Repeat("ok\n", 500) + exited,
			"Run test\n--- FAIL: TestX\n… (earlier lines were left out)\n" + strings.Repeat("ok\n", tailLines-1) + exited,
		},
		"no error":            {"##[group]Run test\nhanging" + cleanUp, "Run test\nhanging"},
		"a failing clean-up":  {"##[group]Run test\nok\nPost job cleanup.\n##[error]no cache" + cleanUp, "Post job cleanup.\n##[error]no cache"},
		"an error at the end": {"##[group]Run test\nboom\n##[error]" + strings.Repeat("x", 1<<17), "Run test\nboom\n##[error]" + strings.Repeat("x", maxLine-9) + "…"},
		"a terminal's codes":  {"1%\r50%\rdone\n\x1b[1;31mred\x1b[0m \x1b]8;;https://example.com\alink\x1b]8;;\a \u202e", "done\nred link <U+202E>"},
		"nothing":             {"", ""},
	} {
		for _, log := range []string{
			c.log, "\ufeff" + stamp + strings.ReplaceAll(c.log, "\n", "\r\n"+stamp), strings.ReplaceAll(c.log, "\n", "\n\n\ufeff"+stamp),
		} {
			if got, err := excerpt(strings.NewReader(log)); got != c.want || err != nil {
				t.Errorf("%s: %.80q gives %.300q, %v", name, log, got, err)
			}
		}
	}
}

func TestAnExcerptHasTheLineBeforeTheErrorAndNoneOfTheCleanUp(t *testing.T) {
	noise := rapid.SliceOfN(rapid.SampledFrom([]string{"ok", "", "FAIL", stepMark + "x", errorMark, strings.Repeat("é", 3000)}), 0, 200)
	rapid.Check(t, func(t *rapid.T) {
		got, err := excerpt(strings.NewReader(strings.Join(noise.Draw(t, "lines"), "\n") + "\nthe cause\n" + exited + cleanUp))
		if err != nil || !strings.HasSuffix(got, "the cause\n"+exited) || len(got) > maxExcerpt || !utf8.ValidString(got) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestAHugeLogTakesLittleMemory(t *testing.T) {
	for _, piece := range []string{stamp + "\x1b[32mok\x1b[0m  example.com/project/some/package  0.012s\n", "no newline "} {
		megabyte := strings.Repeat(piece, 1<<20/len(piece))
		var parts []io.Reader
		for range testenv.Rounds(100) {
			parts = append(parts, strings.NewReader(megabyte))
		}
		log := io.MultiReader(append(parts, strings.NewReader("\nboom\n"+exited+cleanUp))...)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := excerpt(log)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err != nil || !strings.HasSuffix(got, "boom\n"+exited) || used > 8<<20 {
			t.Errorf("%d bytes were allocated for %q, %v", used, got, err)
		}
	}
}

func FuzzExcerpt(f *testing.F) {
	f.Add("\ufeff" + stamp + stepMark + "test\r\n\x1b[31mFAIL\x1b]0;title\n" + exited + cleanUp)
	f.Add("\xff\r\x00" + cleanUp + exited)
	f.Fuzz(func(t *testing.T, log string) {
		got, err := excerpt(strings.NewReader(log))
		if err != nil || len(got) > maxExcerpt || ui.Text(got) != got {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestACutShowsNoPartOfASecret(t *testing.T) {
	const start = "Zq7Lw2"
	token := "ghp" + "_" + start + "Xc9Vb4Nm1Kj8Hg5Fd3Sa6Pt0Ry2Ue7"
	for before := maxLine - len(token); before < maxLine; before++ {
		words := strings.Repeat(".", before-1) + " "
		if got := shorten(words+token+" and more", maxLine); strings.Contains(got, start) || !strings.HasPrefix(got, words) {
			t.Errorf("after %d bytes, the line ends in %q", before, got[before-1:])
		}
	}
}

package paste

import (
	"bytes"
	"errors"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(500)
	m.Run()
}

func TestPathsAreReadAsTerminalsSendThem(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Chdir(dir)
	names := map[string]string{"a.png": "A", "my shot\u202fAM.png": "B", "it's (1).png": "C", `50% "$é\.png`: "D", "notes.txt": ""}
	testenv.WriteTree(t, dir, names)
	const same = ""
	for typed, want := range map[string]string{
		"@/a.png":                      "A",
		"@/a.png ":                     "A ",
		"@/a.png\r":                    "A\r",
		"~/a.png":                      "A",
		"@/my\\ shot\u202fAM.png ":     "B ",
		"@/my\\ shot\\\u202fAM.png":    "B",
		"@/my shot\u202fAM.png":        "B",
		"'@/my shot\u202fAM.png' ":     "B ",
		"\"@/my shot\u202fAM.png\"":    "B",
		`@/it\'s\ \(1\).png`:           "C",
		`'@/it'\''s (1).png'`:          "C",
		`'@/it'"'"'s (1).png'`:         "C",
		`@/it's (1).png`:               "C",
		`"@/50% \"\$é\\.png"`:          "D",
		`@/50% "$é\.png`:               "D",
		"file://localhost@/a.png":      "A",
		`@/a.png '@/a.png' @/a.png `:   "A A A ",
		"@/a.png\r@/it's (1).png":      "A\rC",
		"'@/notes.txt' @/a.png":        "'@/notes.txt' A",
		"file://elsewhere@/a.png":      same,
		"a.png":                        same,
		"@/absent.png":                 same,
		"@/a.png is wrong":             same,
		"/review @/a.png":              same,
		"'@/a.png":                     same,
		strings.Repeat("~/a.png ", 33): same,

		"file://@/my%20shot%E2%80%AFAM.png\r\nfile://@/a.png\r\n": "B\r\nA\r\n",
	} {
		if want == same {
			want = typed
		}
		got := ReplacePaths(strings.ReplaceAll(typed, "@", dir), func(path string) string { return names[filepath.Base(path)] })
		if got != strings.ReplaceAll(want, "@", dir) {
			t.Errorf("%q became %q, and not %q", typed, got, want)
		}
	}
}

func TestOnlyARegularFileThatHoldsAnImageIsRead(t *testing.T) {
	var asPNG, asJPEG, asGIF bytes.Buffer
	picture, dir := image.NewGray(image.Rect(0, 0, 2, 2)), t.TempDir()
	err := errors.Join(png.Encode(&asPNG, picture), jpeg.Encode(&asJPEG, picture, nil), gif.Encode(&asGIF, picture, nil))
	testenv.WriteTree(t, dir, map[string]string{
		"a b'\x1b.PNG": asPNG.String(), "misnamed.png": asJPEG.String(), "bare": asGIF.String(), "w.webp": "RIFF\x00\x00\x00\x00WEBPVP8 ",
		"key.png": "-----BEGIN", "empty.png": "", "cut.png": asPNG.String()[:12], "drawing.svg": "<svg/>", "link.png": "-> bare",
		"folder.png/x": "", "largest.png": asPNG.String(), "huge.png": asPNG.String(),
	})
	err = errors.Join(err, syscall.Mkfifo(dir+"/pipe.png", 0o600), os.Truncate(dir+"/largest.png", maxImage), os.Truncate(dir+"/huge.png", maxImage+1))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"a b'\x1b.PNG": `a_b_-\w{8}\.png`, "misnamed.png": `misnamed-\w{8}\.jpeg`, "bare": `bare-\w{8}\.gif`, "w.webp": `w-\w{8}\.webp`,
		"largest.png": `largest-\w{8}\.png`,
	} {
		got, err := ReadImage(dir + "/" + name)
		content, _ := os.ReadFile(dir + "/" + name)
		if !regexp.MustCompile("^"+want+"$").MatchString(got.Name) || !bytes.Equal(got.Content, content) {
			t.Errorf("%q is read as %q: %v", name, got.Name, err)
		}
	}
	for _, name := range []string{"key.png", "empty.png", "cut.png", "drawing.svg", "link.png", "folder.png", "pipe.png", "absent.png"} {
		if _, err := ReadImage(dir + "/" + name); !errors.Is(err, ErrNoImage) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := ReadImage(dir + "/huge.png"); err == nil || !strings.Contains(err.Error(), "32 MiB") {
		t.Errorf("too large an image: %v", err)
	}
}

func TestNothingWaitsButAPasteThatMayBePaths(t *testing.T) {
	s := Scanner{Rewrite: strings.ToUpper}
	for _, typed := range []string{
		"\x1b", "\x1b", "[", "A", "\x1b[20", "~", "/a.png\r", begin + "some ", "/words" + end, begin + "/a\x00", "b" + end,
		begin + "/" + strings.Repeat("a", maxText), end, begin + "/a\x1b]11;rgb:0/0/0\a.png" + end,
	} {
		if got := string(s.Pass([]byte(typed))); got != typed {
			t.Errorf("%.40q gave %.40q", typed, got)
		}
	}
	if got, held := s.Pass([]byte("x"+begin+"/a\x1b[2")), s.Flush(); string(got) != "x" || string(held) != begin+"/a\x1b[2" {
		t.Errorf("of an unfinished paste, %q passed and %q waited", got, held)
	}
}

func passInParts(s *Scanner, input string, size func() int) (out string) {
	for input != "" {
		n := min(size(), len(input))
		out, input = out+string(s.Pass([]byte(input[:n]))), input[n:]
	}
	return out + string(s.Flush())
}

func TestAPasteIsFoundHoweverItIsCut(t *testing.T) {
	paths := regexp.MustCompile(`\x1b\[200~/[^\x1b]*\x1b\[201~`)
	parts := rapid.SliceOf(rapid.SampledFrom([]string{begin + "/a\u202fb" + end, begin, end, "\x1b", "\x1b[20", "/c", "x"}))
	rapid.Check(t, func(t *rapid.T) {
		input := strings.Join(parts.Draw(t, "parts"), "")
		s := &Scanner{Rewrite: strings.ToUpper}
		got := passInParts(s, input, func() int { return rapid.IntRange(1, 30).Draw(t, "size") })
		if want := paths.ReplaceAllStringFunc(input, strings.ToUpper); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzInputWithNoImagePassesByteForByte(f *testing.F) {
	f.Add("a"+begin+`/ '/' "/\"" file:///%2f ~/`+end+"\x1b", uint8(3))
	f.Fuzz(func(t *testing.T, input string, size uint8) {
		s := &Scanner{Rewrite: func(text string) string { return ReplacePaths(text, func(string) string { return "" }) }}
		if got := passInParts(s, input, func() int { return 1 + int(size) }); got != input {
			t.Fatalf("got %q", got)
		}
	})
}

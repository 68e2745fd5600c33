package unpack

import (
	"bufio"
	"bytes"
	"io"
	"path/filepath"
	"testing"
	"testing/iotest"
)

func wholeSection(r *bufio.Reader) (Section, []byte, error) {
	section, pack, err := readSection(r)
	if err != nil {
		return section, nil, err
	}
	content, err := io.ReadAll(iotest.HalfReader(pack))
	return section, content, err
}

// FuzzSections checks that a section arrives whole or not at all, and that no submodule lies outside the checkout.
func FuzzSections(f *testing.F) {
	f.Add("lib/a \"b\"\n", []byte("PACK"), uint16(20))
	f.Add("../a", []byte("abc \"a/b\"\n\x00\x00\x00\x02hi\x00\x00\x00\x00"), uint16(0))
	f.Fuzz(func(t *testing.T, path string, pack []byte, cut uint16) {
		if section, content, err := wholeSection(bufio.NewReader(bytes.NewReader(pack))); err == nil {
			if len(content) >= len(pack) || (section.Commit != "" && !filepath.IsLocal(section.Path)) {
				t.Fatalf("got %q with %q", section, content)
			}
		}
		var stream bytes.Buffer
		sent := Section{Commit: "abc", Path: path}
		if err := WriteSection(&stream, sent, func(w io.Writer) error {
			_, err := w.Write(pack)
			return err
		}); err != nil {
			t.Fatal(err)
		}
		if _, _, err := wholeSection(bufio.NewReader(bytes.NewReader(stream.Bytes()[:int(cut)%stream.Len()]))); err == nil {
			t.Fatal("a part passed for the whole")
		}
		twice := bufio.NewReader(bytes.NewReader(bytes.Repeat(stream.Bytes(), 2)))
		for range 2 {
			got, content, err := wholeSection(twice)
			if !filepath.IsLocal(path) && err != nil {
				return
			}
			if !filepath.IsLocal(path) || err != nil || got != sent || !bytes.Equal(content, pack) {
				t.Fatalf("got %q with %q, %v", got, content, err)
			}
		}
	})
}

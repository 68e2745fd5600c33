package lfs_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/git"
	"forge/pkg/git/lfs"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) {
	testenv.Seed(10)
	repotest.Run(m)
}

var hello, _ = lfs.Hash(strings.NewReader("hello"))

func TestParse(t *testing.T) {
	text := hello.String()
	for candidate, want := range map[string]bool{
		text: true, strings.TrimSpace(text): true, strings.ReplaceAll(text, "\n", "\r\n"): true,
		strings.Replace(text, "oid", "ext-0-a sha256:b\noid", 1): true,
		strings.Replace(text, "git-lfs", "hawser", 1):            true, "\n " + strings.ReplaceAll(text, "\n", "\n\n"): true,
		"ext-0-a sha256:b\nversion http://git-media.io/v/2\noid sha256:" + hello.OID + "\nsize +05": true,
		text + "ext-0-a sha256:b": false,
		"":                        false, text + "content": false, "x" + text: false, strings.Replace(text, "size 5", "size -5", 1): false,
		strings.Replace(text, "size 5", "size "+strings.Repeat("9", 30), 1):       false,
		strings.Replace(text, hello.OID[:6], "../../", 1):                         false,
		strings.Replace(text, "oid", strings.Repeat("ext-0-a b\n", 100)+"oid", 1): false,
	} {
		if p, ok := lfs.Parse(candidate); ok != want || (ok && p != hello) {
			t.Errorf("%q gave %v, %t", candidate, p, ok)
		}
	}
}

// FuzzPointer checks that a file passes for a pointer only if it holds a pointer's lines and no others.
func FuzzPointer(f *testing.F) {
	f.Add(hello.String())
	f.Add(hello.String() + "content")
	f.Fuzz(func(t *testing.T, text string) {
		p, ok := lfs.Parse(text)
		if !ok {
			return
		}
		if again, _ := lfs.Parse(p.String()); again != p || !lfs.IsOID(p.OID) || p.Size < 0 {
			t.Fatalf("read as %v", p)
		}
		for line := range strings.Lines(text) {
			key, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			if !slices.Contains([]string{"", "version", "oid", "size"}, key) && !strings.HasPrefix(key, "ext-") {
				t.Fatalf("a pointer with the line %q", line)
			}
		}
	})
}

// carry returns the pack of a carrier of content.
func carry(top repotest.Dir, content []byte) (lfs.Pointer, []byte) {
	dir := top.Fresh(top.T)
	dir.Sh(`git init -q --bare`)
	store := lfs.Store(dir.Path + "/lfs")
	p, err := store.Put(bytes.NewReader(content), func(lfs.Pointer) error { return nil })
	repotest.Check(top.T, err)
	repotest.Check(top.T, store.WriteCarriers(context.Background(), git.Runner{Dir: dir.Path}, "refs/c/", []lfs.Pointer{p}))
	return p, []byte(dir.Sh(`git pack-objects --all --stdout -q </dev/null; echo`))
}

func TestACarrierGivesOnlyTheContentThatWasAskedFor(t *testing.T) {
	top := repotest.Temp(t)
	rapid.Check(t, func(t *rapid.T) {
		content := bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 1, 50).Draw(t, "bytes"), rapid.IntRange(1, 5000).Draw(t, "times"))
		p, pack := carry(top.Fresh(t), content)
		store := lfs.Store(top.Fresh(t).Path)
		for _, other := range []lfs.Pointer{{OID: hello.OID, Size: p.Size}, {OID: p.OID, Size: p.Size + 1}} {
			if err := store.ReceiveCarrier(other, bytes.NewReader(pack)); !errors.Is(err, lfs.ErrMismatch) || store.Has(other) {
				t.Fatalf("for %v: %v", other, err)
			}
		}
		repotest.Check(t, store.ReceiveCarrier(p, bytes.NewReader(pack)))
		if got, _ := os.ReadFile(store.Path(p)); !bytes.Equal(got, content) {
			t.Fatal("the content differs")
		}
	})
}

func FuzzCarrier(f *testing.F) {
	f.Add([]byte("PACK\x00\x00\x00\x02\x00\x00\x00\x03\x35\x78\x9c\xcb\x48\xcd\xc9\xc9\x07\x00\x06\x2c\x02\x15"))
	f.Add([]byte("PACK\x00\x00\x00\x02\x00\x00\x00\x03\xbf\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, pack []byte) {
		store := lfs.Store(t.TempDir())
		err := store.ReceiveCarrier(hello, bytes.NewReader(pack))
		if got, _ := os.ReadFile(store.Path(hello)); (err == nil) != (string(got) == "hello") || (err != nil && got != nil) {
			t.Fatalf("stored %q with %v", got, err)
		}
	})
}

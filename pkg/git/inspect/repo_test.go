package inspect

import (
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // git's own hash
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"forge/pkg/git"
)

func TestMain(m *testing.M) {
	// Flags on the command line are parsed later, and win.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// files maps a path to its content. The prefixes link and gitlink choose another mode.
type files map[string]string

const link, gitlink = "\x01link ", "\x01gitlink "

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

type fixture struct {
	testing.TB
	repo git.Runner
}

func newFixture(t testing.TB) fixture {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	f := fixture{t, git.Runner{Dir: t.TempDir()}}
	f.git("", "init", "--bare", "--template=")
	return f
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) git(stdin string, args ...string) string {
	f.Helper()
	out, err := isolated(f.repo).Feed(f.Context(), stdin, args...)
	f.check(err)
	return out
}

// object writes what `git hash-object -w --literally` would, without a process.
func (f fixture) object(kind, content string) string {
	raw := fmt.Appendf(nil, "%s %d\x00%s", kind, len(content), content)
	id := fmt.Sprintf("%x", sha1.Sum(raw)) //nolint:gosec // git's own hash
	var stored strings.Builder
	compressor, err := zlib.NewWriterLevel(&stored, zlib.NoCompression)
	f.check(err)
	_, err = compressor.Write(raw)
	dir := filepath.Join(f.repo.Dir, "objects", id[:2])
	f.check(errors.Join(err, compressor.Close(), os.MkdirAll(dir, 0o700)))
	f.write(filepath.Join(dir, id[2:]), stored.String())
	return id
}

func (f fixture) tree(content files) string {
	var listing strings.Builder
	dirs := map[string]files{}
	for path, data := range content {
		if dir, rest, nested := strings.Cut(path, "/"); nested {
			dirs[dir] = files{rest: data}.with(dirs[dir])
		} else if id, ok := strings.CutPrefix(data, gitlink); ok {
			fmt.Fprintf(&listing, "160000 commit %s\t%s\x00", id, path)
		} else if target, ok := strings.CutPrefix(data, link); ok {
			fmt.Fprintf(&listing, "120000 blob %s\t%s\x00", f.object("blob", target), path)
		} else if path != "" {
			fmt.Fprintf(&listing, "100644 blob %s\t%s\x00", f.object("blob", data), path)
		}
	}
	for dir, inner := range dirs {
		fmt.Fprintf(&listing, "040000 tree %s\t%s\x00", f.tree(inner), dir)
	}
	return f.git(listing.String(), "mktree", "-z")
}

const people = "author Ann <ann@example.com> 1700000000 +0000\ncommitter Cy <cy@example.com> 1700000000 +0000\n"

func (f fixture) commit(content files, parents ...string) string {
	return f.rawCommit(people+"\nChange\n", content, parents...)
}

// rawCommit writes rest after the tree and parents, unchecked.
func (f fixture) rawCommit(rest string, content files, parents ...string) string {
	raw := "tree " + f.tree(content) + "\n"
	for _, parent := range parents {
		raw += "parent " + parent + "\n"
	}
	return f.object("commit", raw+rest)
}

func (f fixture) scan(head string, exclude ...string) []Warning {
	f.Helper()
	commits, err := Commits(f.Context(), f.repo, head, exclude)
	f.check(err)
	warnings, err := Scan(f.Context(), f.repo, commits)
	f.check(err)
	return warnings
}

func (f fixture) diff(from, to string, colour bool) string {
	f.Helper()
	var out strings.Builder
	f.check(WriteDiff(f.Context(), f.repo, from, to, &out, colour))
	return out.String()
}

func (f fixture) write(path, content string) {
	f.check(os.WriteFile(path, []byte(content), 0o600))
}

// expect compares warnings, in any order, as "kind path:line".
func expect(t testing.TB, warnings []Warning, want ...string) {
	t.Helper()
	var got []string
	for _, w := range warnings {
		got = append(got, fmt.Sprintf("%s %s:%d", w.Kind, w.Path, w.Line))
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("got %q, want %q\n%+v", got, want, warnings)
	}
}

func noise(seed uint64, length int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	random := rand.New(rand.NewPCG(seed, 0))
	out := make([]byte, length)
	for i := range out {
		out[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(out)
}

func token(seed uint64) string { return "gh" + "p_" + noise(seed, 36) }

func privateKey(seed uint64) string {
	fence := func(word string) string { return "-----" + word + " RSA PRIVATE" + " KEY-----\n" }
	return fence("BEGIN") + noise(seed, 64) + "\n" + noise(seed+100, 64) + "\n" + fence("END")
}

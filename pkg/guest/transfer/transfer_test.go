package transfer

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(200)
	m.Run()
}

type tree = map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns the files and links below dir, and each folder that is empty.
func read(t testing.TB, dir string) tree {
	found := tree{}
	must(t, filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(dir, file)
		target, _ := os.Readlink(file)
		content, _ := os.ReadFile(file)
		switch inside, _ := os.ReadDir(file); {
		case target != "":
			found[name] = "-> " + target
		case !entry.IsDir():
			found[name] = string(content)
		case len(inside) == 0 && name != ".":
			found[name+"/"] = ""
		}
		return err
	}))
	return found
}

func holds(t *testing.T, dir string, want tree) {
	t.Helper()
	if got := read(t, dir); !maps.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// stream makes a tar of "folder/", "link -> target", "link => hard link" and "file", whose content is "new".
func stream(entries ...string) *bytes.Buffer {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, entry := range entries {
		header := &tar.Header{Name: entry, Typeflag: tar.TypeReg, Mode: 0o6777, Size: 3}
		if name, target, found := strings.Cut(entry, " -> "); found {
			header = &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
		} else if name, target, found := strings.Cut(entry, " => "); found {
			header = &tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: target}
		} else if strings.HasSuffix(entry, "/") {
			header = &tar.Header{Name: entry, Typeflag: tar.TypeDir, Mode: 0o3777}
		} else if entry == "device" {
			header = &tar.Header{Name: entry, Typeflag: tar.TypeChar}
		}
		_ = archive.WriteHeader(header)
		_, _ = archive.Write([]byte("new"))
	}
	_ = archive.Close()
	return &out
}

func put(from io.Reader, to, name string) (*Staged, error) {
	staged, err := Stage(from, to, name)
	if err != nil {
		return nil, err
	}
	defer staged.Close()
	return staged, staged.Commit()
}

func TestACopyLandsWhereCpPutsIt(t *testing.T) {
	from := t.TempDir()
	testenv.WriteTree(t, from, tree{"dist/a": "A", "dist/sub/b\n\x1b[2J": "B", "file": "F", "latest": "-> dist", "dist/.git/config": "token"})
	for _, c := range []struct {
		from, to string
		want     tree
	}{
		{"file", "old", tree{"old/file": "F"}},
		{"file", "renamed", tree{"renamed": "F"}},
		{"file", "shortcut", tree{"old/file": "F"}},
		{"dist/sub/", "old", tree{"old/sub/b\n\x1b[2J": "B"}},
		{"dist/sub", "fresh/", tree{"fresh/b\n\x1b[2J": "B"}},
		{"dist/.", "old", tree{"old/a": "A", "old/sub/b\n\x1b[2J": "B"}},
		{"dist/sub/..", "old", tree{"old/a": "A", "old/sub/b\n\x1b[2J": "B"}},
		{"latest", ".", tree{"latest/a": "A", "latest/sub/b\n\x1b[2J": "B"}},
		{"file", "absent/", nil},
		{"dist", "absent/dist", nil},
		{"dist", "old/kept", nil},
	} {
		dir := t.TempDir()
		t.Chdir(dir)
		testenv.WriteTree(t, dir, tree{"old/kept": "K", "shortcut": "-> old"})
		want := read(t, dir)
		maps.Copy(want, c.want)
		var packed bytes.Buffer
		must(t, Pack(&packed, from+"/"+c.from))
		if bytes.Contains(packed.Bytes(), []byte("token")) {
			t.Errorf("%s: what .git holds was sent", c.from)
		}
		if _, err := put(&packed, c.to, NameOf(c.from)); (err == nil) != (c.want != nil) {
			t.Errorf("%s to %s: %v", c.from, c.to, err)
		}
		holds(t, dir, want)
	}
}

func TestWhatCouldHarmIsLeftOutAndTheRestArrives(t *testing.T) {
	allowed := []string{"./", "a", "sub/", "sub/up -> ../a", "self -> .", "via -> self/a", ".github/", ".gitignore", "HEAD"}
	want := tree{"a": "new", "sub/up": "-> ../a", "self": "-> .", "via": "-> self/a", ".github/": "", ".gitignore": "new", "HEAD": "new"}
	for _, entry := range []string{
		"l -> /etc/passwd", "l -> ..", "sub/l -> ../../out/a", "l -> self/..", "l -> sub/../a", "l -> yours", "l -> .git/config", "l -> l",
		"l => a", "l => /etc/passwd", "device",
		".git", ".git/", ".git/config", "sub/.GiT", ".git -> sub", ".g\u200cit", "GIT~1", ".git. ", ".git::$INDEX_ALLOCATION", `x\.git`,
	} {
		dir := t.TempDir()
		staged, err := put(stream(append(allowed, entry)...), dir, "out")
		must(t, err)
		holds(t, dir+"/out", want)
		if len(staged.Left) != 1 || strings.Join(staged.Files, " ") != "a .gitignore HEAD sub/up self via" {
			t.Errorf("for %q, it leaves %q and brings %q", entry, staged.Left, staged.Files)
		}
		for _, name := range []string{"a", "sub"} {
			info, err := os.Stat(dir + "/out/" + name)
			if must(t, err); info.Mode()&^(fs.ModeDir|0o755) != 0 || info.Mode()&0o700 != 0o700 {
				t.Errorf("%s has the mode %v", name, info.Mode())
			}
		}
	}
}

func nested(levels int) (entries []string) {
	for i := range levels + 1 {
		entries = append(entries, strings.Repeat("d/", i))
	}
	entries[0] = "./"
	return entries
}

func TestARefusedCopyChangesNothing(t *testing.T) {
	var huge bytes.Buffer
	archive := tar.NewWriter(&huge)
	must(t, archive.WriteHeader(&tar.Header{Name: "./", Typeflag: tar.TypeDir}))
	must(t, archive.WriteHeader(&tar.Header{Name: "big", Size: maxBytes + 1}))
	whole := stream("./", "kept", "b").Bytes()
	for name, c := range map[string]struct {
		from io.Reader
		says string
	}{
		"no stream":          {&bytes.Buffer{}, "does not begin"},
		"another top":        {stream(".bashrc"), "does not begin"},
		"a link as the top":  {stream(". -> /etc"), "does not begin"},
		"a second top":       {stream("./", "./"), "twice"},
		"up":                 {stream("./", "../x"), "none of its folders"},
		"up itself":          {stream("./", "../"), "none of its folders"},
		"down and up":        {stream("./", "a/", "a/../../x"), "none of its folders"},
		"absolute":           {stream("./", "/tmp/x"), "none of its folders"},
		"through its link":   {stream("./", "l -> .", "l/x"), "none of its folders"},
		"through your link":  {stream("./", "kept", "link/", "link/x"), "is no folder"},
		"over a folder":      {stream("./", "kept", "half"), "is a folder"},
		"a name twice":       {stream("./", "a -> b", "a"), "twice"},
		"a bare repository":  {stream("./", "r/", "r/HEAD", "r/objects/", "r/refs/"), "git obeys"},
		"a linked one":       {stream("./", "HEAD", "commondir"), "git obeys"},
		"the rest of one":    {stream("./", "half/", "half/HEAD"), "git obeys"},
		"too deep":           {stream(nested(maxDepth + 1)...), "too large"},
		"too long":           {stream("./", strings.Repeat("n", maxPath+1)), "too large"},
		"too big":            {&huge, "too large"},
		"cut in a file":      {bytes.NewReader(whole[:2*512+1]), "unexpected EOF"},
		"cut between files":  {io.MultiReader(bytes.NewReader(whole[:3*512]), iotest.ErrReader(errors.New("lost"))), "lost"},
		"failing at its end": {io.MultiReader(bytes.NewReader(whole), iotest.ErrReader(errors.New("lost"))), "lost"},
	} {
		dir := t.TempDir()
		testenv.WriteTree(t, dir, tree{"out/kept": "K", "out/link": "-> other", "other/y": "Y", "out/half/objects/o": "", "out/half/refs/r": ""})
		before := read(t, dir)
		if _, err := put(c.from, dir, "out"); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: %v", name, err)
		}
		holds(t, dir, before)
	}
	_, err := put(stream(nested(maxDepth)...), t.TempDir(), "out")
	must(t, err)
}

func TestTheCountOfFilesIsBounded(t *testing.T) {
	r := receiver{entries: maxEntries - 1}
	must(t, r.add(&tar.Header{Name: ".git"}, nil))
	if err := r.add(&tar.Header{Name: ".git"}, nil); !errors.Is(err, errTooMuch) {
		t.Errorf("one more gives %v", err)
	}
}

func TestNoFileGoesWhereGitObeysIt(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteTree(t, dir, tree{".git/hooks/x": "", "hooks": "-> .git/hooks", "half/objects/o": "", "half/refs/r": ""})
	must(t, syscall.Mkfifo(dir+"/half/pipe", 0o600))
	for to, allowed := range map[string]bool{
		".git/config": false, "half/.Git": false, "hooks": false, "half/HEAD": false, "half/pipe": false, "half/README": true, "HEAD": true,
	} {
		if _, err := put(stream("."), dir+"/"+to, "pre-commit"); (err == nil) != allowed {
			t.Errorf("to %s: %v", to, err)
		}
	}
}

func TestReplacingWaitsForCommitFollowsNoLinkAndIsUndoneOnFailure(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteTree(t, dir, tree{"out/a": "A", "out/b": "-> outside", "outside": "O"})
	want := read(t, dir)
	staged, err := Stage(stream("./", "a", "b", "c", "z"), dir, "out")
	must(t, err)
	if got := strings.Join(staged.Replaces, " "); got != staged.Target+"/a "+staged.Target+"/b" {
		t.Errorf("it would replace %s", got)
	}
	testenv.WriteTree(t, dir, tree{"out/z": "made during the question"})
	want["out/z"] = "made during the question"
	if err := staged.Commit(); err == nil {
		t.Error("a file was replaced that nobody was asked about")
	}
	staged.Close()
	holds(t, dir, want)

	_, err = put(stream("./", "a", "b", "c", "z"), dir, "out")
	must(t, err)
	holds(t, dir, tree{"out/a": "new", "out/b": "new", "out/c": "new", "out/z": "new", "outside": "O"})
}

// checkContained receives streams into one destination, and fails if anything outside it changes or can be reached from it.
func checkContained(t testing.TB, dir string, streams ...io.Reader) {
	testenv.WriteTree(t, dir, tree{"a": "outside"})
	for _, from := range streams {
		_, _ = put(from, dir, "out")
	}
	for name, content := range read(t, dir) {
		leads, err := filepath.EvalSymlinks(filepath.Join(dir, name))
		top, _ := filepath.EvalSymlinks(dir)
		if (name != "a" || content != "outside") && (InGit(name) || (err == nil && !strings.HasPrefix(leads+"/", top+"/out/"))) {
			t.Fatalf("%q (%q) leads to %s", name, content, leads)
		}
	}
}

func TestNoStreamsLeadOutOfTheDestination(t *testing.T) {
	base, runs := t.TempDir(), 0
	name := rapid.StringMatching(`[abc](/[abc])?`)
	entry := rapid.Custom(func(t *rapid.T) string {
		return name.Draw(t, "name") + rapid.StringMatching(`|/|/| -> (\.\.|\.|[abc])(/(\.\.|[abc])){0,2}`).Draw(t, "kind")
	})
	entries := rapid.SliceOfNDistinct(entry, 1, 4, func(entry string) string { return strings.Trim(strings.Fields(entry)[0], "/") })
	rapid.Check(t, func(r *rapid.T) {
		var streams []io.Reader
		for _, one := range rapid.SliceOfN(entries, 1, 4).Draw(r, "streams") {
			streams = append(streams, stream(append([]string{"./"}, one...)...))
		}
		runs++
		checkContained(t, filepath.Join(base, strconv.Itoa(runs)), streams...)
	})
}

func FuzzStage(f *testing.F) {
	f.Add(stream("./", "a/", "a/b", "l -> a/b", "m -> ../a", ".git/").Bytes())
	f.Add(stream(".").Bytes())
	f.Fuzz(func(t *testing.T, data []byte) { checkContained(t, t.TempDir(), bytes.NewReader(data)) })
}

func TestAPrivateFileStaysPrivateWhenItIsReplaced(t *testing.T) {
	dir := t.TempDir()
	_, err := put(stream("./", "fresh", "open", "private"), dir, ".")
	must(t, errors.Join(err, os.Chmod(dir+"/open", 0o644), os.Chmod(dir+"/private", 0o600)))
	fresh, err := os.Stat(dir + "/fresh")
	must(t, err)
	_, err = put(stream("./", "open", "private"), dir, ".")
	must(t, err)
	for name, want := range map[string]fs.FileMode{"open": fresh.Mode(), "private": 0o700} {
		info, err := os.Stat(dir + "/" + name)
		if must(t, err); info.Mode() != want {
			t.Errorf("%s has the mode %v, and not %v", name, info.Mode(), want)
		}
	}
}

package setup

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
)

// box is a home folder with a checkout in app.
type box struct {
	*Home
	t   *testing.T
	app string
}

func newBox(t *testing.T) box {
	home := t.TempDir()
	b := box{&Home{Dir: home}, t, filepath.Join(home, "app")}
	testenv.WriteTree(t, home, map[string]string{
		"app/package.json": "{}", "app/src/main.js": "main", "app/.gitignore": "node_modules\n", ".gitconfig": "", ".forge/key": "this run's",
	})
	b.sh("git init -q && git add . && git commit -qm First")
	return b
}

func (b box) sh(script string) string {
	b.t.Helper()
	cmd := exec.CommandContext(b.t.Context(), "bash", "-euc", script)
	cmd.Dir = b.app
	output, err := cmd.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (b box) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// result runs a set-up, and returns what it has left and edited.
func (b box) result(script string) ([]byte, []string) {
	b.t.Helper()
	b.must(b.Mark(b.t.Context(), b.app))
	b.sh(script)
	var archive bytes.Buffer
	edited, err := b.Collect(b.t.Context(), b.app, &archive)
	b.must(err)
	return archive.Bytes(), edited
}

func (b box) take(result []byte, fits string) {
	b.t.Helper()
	b.must(b.Stage("id", bytes.NewReader(result)))
	b.must(b.Place(b.t.Context(), guestapi.PlaceRequest{Dir: b.app, Fits: fits}))
}

func (b box) digest(paths ...string) string {
	b.t.Helper()
	b.sh("git add . && git commit -q --allow-empty -m More")
	inputs, err := b.Survey(b.t.Context(), guestapi.SurveyRequest{Dir: b.app, Tree: "HEAD", Patterns: []string{"package.json"}, Paths: paths})
	b.must(err)
	return inputs.Digest
}

func TestACopyHasWhatTheSetUpLeftAndNothingElse(t *testing.T) {
	testenv.IsolateGit(t)
	maker, taker := newBox(t), newBox(t)
	maker.sh("echo private > notes.txt")
	result, edited := maker.result(`mkdir -p node_modules/a ../.cache/sealed 'odd [name]*' env ../.forge/more ../tool/.git
		echo a > node_modules/a/index.js; chmod +x node_modules/a/index.js; ln node_modules/a/index.js ../.cache/a
		ln -s a node_modules/b; mkfifo node_modules/pipe; head -c 1000000 /dev/urandom > ../.cache/large
		touch ../.cache/sealed/file 'odd [name]*/file' env/pyvenv.cfg ../tool/.git/HEAD src/made.js src/both.js .git/hooks/evil
		chmod 555 ../.cache/sealed
		echo edited > src/main.js; echo edited > ../.gitconfig`)
	defer maker.sh("chmod 755 ../.cache/sealed")
	if !slices.Equal(edited, []string{"src/main.js"}) {
		t.Errorf("the edited files are %q", edited)
	}
	taker.sh("echo mine > src/both.js; mkdir 'odd n'; touch 'odd n/mine'")
	taker.take(result, taker.digest())
	taker.sh(`test "$(cat node_modules/b/index.js)" = a; test node_modules/a/index.js -ef ../.cache/a
		test -e ../.cache/sealed/file -a -e src/made.js -a -e ../tool/.git/HEAD -a ../.forge/venv -ef env
		test "$(find package.json src -mtime +1)" = package.json
		touch 'odd n/new' src/new.js`)
	maker.sh("cmp ../.cache/large " + taker.Dir + "/.cache/large")
	for script, want := range map[string]string{
		"cat src/main.js src/both.js ../.gitconfig": "mainmine",
		"ls -A ../.forge":                      "key\nvenv",
		"ls node_modules":                      "a\nb",
		"find . -name notes.txt -o -name evil": "",
		"git status --porcelain":               "?? \"odd n/new\"\n?? src/new.js",
	} {
		if got := taker.sh(script); got != want {
			t.Errorf("%s prints %q, want %q", script, got, want)
		}
	}
	made, err := os.Stat(filepath.Join(maker.app, "node_modules/a/index.js"))
	maker.must(err)
	copied, err := os.Stat(filepath.Join(taker.app, "node_modules/a/index.js"))
	maker.must(err)
	if !made.ModTime().Equal(copied.ModTime()) || made.Mode() != copied.Mode() {
		t.Errorf("a file of %s and %s became one of %s and %s", made.Mode(), made.ModTime(), copied.Mode(), copied.ModTime())
	}
}

func TestAResultThatStartsFromAnotherKeepsWhatIsStillThere(t *testing.T) {
	testenv.IsolateGit(t)
	first, _ := newBox(t).result("mkdir node_modules ../.cache; touch node_modules/old ../.cache/old")
	maker, taker := newBox(t), newBox(t)
	maker.must(maker.Mark(t.Context(), maker.app))
	maker.take(first, "")
	maker.sh("test -z \"$(find package.json -mtime +1)\"; mv node_modules/old node_modules/new")
	var second bytes.Buffer
	_, err := maker.Collect(t.Context(), maker.app, &second)
	maker.must(err)
	for _, cut := range []int{1, len(first) / 2, len(first) - 1} {
		if taker.Stage("cut", bytes.NewReader(first[:cut])) == nil {
			t.Errorf("%d of %d bytes pass for a result", cut, len(first))
		}
	}
	taker.must(taker.Stage("first", bytes.NewReader(first)))
	taker.take(second.Bytes(), "")
	if got := taker.sh("echo node_modules/* ../.cache/*"); got != "node_modules/new ../.cache/old" {
		t.Errorf("the copy has %s", got)
	}
}

func TestASetUpHidesNoWorkOfAnAgents(t *testing.T) {
	testenv.IsolateGit(t)
	maker, taker := newBox(t), newBox(t)
	maker.sh("mkdir -p packages/api; touch packages/api/package.json")
	result, _ := maker.result(`mkdir -p packages/api/node_modules generated/__pycache__ vendor/{deep,node_modules}
		touch packages/api/node_modules/a generated/{a,b,__pycache__/a} Cargo.lock uv.lock vendor/{0..1001} vendor/{deep,node_modules}/{a,b}`)
	taker.take(result, "")
	if got := taker.sh("test ! -e packages; git status --porcelain"); got != "" {
		t.Errorf("git sees %q of the set-up's", got)
	}
	taker.sh(`mkdir -p packages/web; touch packages/web/index.js generated/{new,__pycache__/new} vendor/{new,node_modules/new}
		touch -d tomorrow generated/a Cargo.lock; chmod -R u+w vendor; touch -d yesterday vendor/deep/a
		touch vendor/copied; echo /vendor/copied >> ` + excludeFile)
	taker.must(Reveal(taker.app))
	once := taker.sh("cat " + excludeFile)
	taker.must(Reveal(taker.app))
	if twice := taker.sh("cat " + excludeFile); twice != once {
		t.Errorf("the rules grow with no change:\n%s", twice)
	}
	const want = "Cargo.lock generated/a generated/new packages/web/index.js vendor/deep/a vendor/new"
	if got := taker.sh("git ls-files --others --exclude-standard | xargs"); got != want {
		t.Errorf("git sees %q, want %q", got, want)
	}
	taker.sh("touch -d tomorrow vendor/{0..1001}")
	taker.must(Reveal(taker.app))
	if got := taker.sh("git ls-files --others --exclude-standard vendor | wc -l; grep -c '^!' " + excludeFile + " || true"); !slices.Equal(strings.Fields(got), []string{"1005", "0"}) {
		t.Errorf("the files and the exceptions of a folder that was made again: %s", got)
	}
}

func TestTheAgentGetsThePythonEnvironmentOfItsFolder(t *testing.T) {
	testenv.IsolateGit(t)
	const folders = "mkdir -p src/{a,b,bb}"
	maker := newBox(t)
	maker.sh(folders)
	result, _ := maker.result("for dir in . src/a src/b; do mkdir $dir/.venv; echo $dir > $dir/.venv/pyvenv.cfg; done")
	for subfolder, want := range map[string]string{"": ".", "src/b": "src/b", "src/b/tests": "src/b", "src/bb": "."} {
		taker := newBox(t)
		taker.sh(folders)
		taker.must(taker.Stage("id", bytes.NewReader(result)))
		taker.must(taker.Place(t.Context(), guestapi.PlaceRequest{Dir: taker.app, Subfolder: subfolder}))
		if got := taker.sh("cat ../.forge/venv/pyvenv.cfg"); got != want {
			t.Errorf("an agent in %q has that of %s", subfolder, got)
		}
	}
}

func TestOnlyAnInputChangesTheDigest(t *testing.T) {
	testenv.IsolateGit(t)
	b := newBox(t)
	seen := []string{b.digest("install.sh")}
	for _, c := range []struct {
		script  string
		changes bool
	}{
		{"echo more >> src/main.js; touch not-package.json src/install.sh", false},
		{"echo ' ' >> package.json", true},
		{"cp package.json src", true},
		{"mkdir web; mv src/package.json web", true},
		{"touch install.sh", true},
		{"git init -q inner; git -C inner commit -q --allow-empty -m Inner", true},
		{"rm -rf inner/.git", true},
	} {
		b.sh(c.script)
		digest := b.digest("install.sh")
		if slices.Contains(seen, digest) == c.changes {
			t.Errorf("after %s, that the digest is new is not %t", c.script, c.changes)
		}
		seen = append(seen, digest)
	}
}

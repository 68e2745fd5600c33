package mixture

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/git"
)

type files = map[string]string

const gone = "(deleted)"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRepo(t *testing.T) git.Runner {
	t.Helper()
	repo := git.Runner{Dir: t.TempDir()}
	must(t, repo.Run(t.Context(), "init", "-q"))
	return repo
}

// commit makes one that has just these files.
func commit(t *testing.T, repo git.Runner, tree files) string {
	t.Helper()
	must(t, repo.Run(t.Context(), "rm", "-rqf", "--ignore-unmatch", "."))
	testenv.WriteTree(t, repo.Dir, tree)
	must(t, repo.Run(t.Context(), "add", "-A"))
	must(t, repo.Run(t.Context(), "commit", "-q", "--allow-empty", "-m", "a change"))
	id, err := repo.Output(t.Context(), "rev-parse", "HEAD")
	must(t, err)
	return id
}

func TestCompareFindsWhatAChangeDoesToTheTests(t *testing.T) {
	testenv.IsolateGit(t)
	const goTest, rust = "func TestOld(t *testing.T) {\n}\n", "fn a() {\n    1\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        one();\n    }\n}\n"
	base := files{
		"a.go": "one\n", "a_test.go": goTest, "b.test.js": "it('works', () => {\r\n})\r\n", "test_c.py": "def test_c():\n    pass\n",
		"uses.rs": "mod tests {\n    use super::a;\n}\n", "apart.rs": "mod tests;\nconst A: i32 = 1;\n",
		"lib.rs": rust, "doc.py": "'''\n>>> 1\n'''\n", "Makefile": "test:\n", "link": "plain\n", "test.sh": "one\n", "d.test.js": "  await t.test('inner', () => {})\n",
	}
	type list = []string
	repo := newRepo(t)
	from := commit(t, repo, base)
	for name, c := range map[string]struct {
		edits files
		want  Changes
	}{
		"nothing":    {nil, Changes{}},
		"code":       {files{"a.go": "two\n"}, Changes{Code: true, Lines: 2}},
		"a new test": {files{"a.go": "two\n", "a_test.go": goTest + "func TestNew(t *testing.T) {}\n"}, Changes{Code: true, Tests: list{"a_test.go"}, Lines: 3}},
		"a test that moves to another file": {
			files{"a_test.go": "", "b_test.go": goTest}, Changes{Tests: list{"a_test.go", "b_test.go"}, Lines: 4},
		},
		"a renamed file": {
			files{"a_test.go": gone, "b_test.go": goTest}, Changes{Tests: list{"a_test.go", "b_test.go"}, Removed: list{"a_test.go"}, Lines: 4},
		},
		"a renamed test, in a file marked as binary": {
			files{"a_test.go": strings.Replace(goTest, "Old", "New", 1), ".gitattributes": "* -diff\n"},
			Changes{Code: true, Tests: list{"a_test.go"}, Removed: list{"TestOld"}, Lines: 3},
		},
		"deleted tests": {
			files{"b.test.js": "", "test_c.py": ""}, Changes{Tests: list{"b.test.js", "test_c.py"}, Removed: list{"test_c", "works"}, Lines: 4},
		},
		"a skipped test": {
			files{"test_c.py": "@pytest.mark.skip\n" + base["test_c.py"]}, Changes{Tests: list{"test_c.py"}, Runners: list{"test_c.py"}, Lines: 1},
		},
		"one skipped on a condition, below a new test": {
			files{"test_c.py": "def test_new():\n    pass\n@pytest.mark.skipif(True)\n" + base["test_c.py"]},
			Changes{Tests: list{"test_c.py"}, Runners: list{"test_c.py"}, Lines: 3},
		},
		"a new one that is skipped on a condition": {
			files{"test_c.py": base["test_c.py"] + "@pytest.mark.skipif(\n    WINDOWS)\ndef test_new():\n    new()\n"}, Changes{Tests: list{"test_c.py"}, Lines: 4},
		},
		"a skipped class that begins with a new one": {
			files{"test_c.py": "@unittest.skip\nclass C:\n  def test_new():\n    new()\n" + base["test_c.py"]},
			Changes{Tests: list{"test_c.py"}, Runners: list{"test_c.py"}, Lines: 4},
		},
		"one made a comment": {
			files{"b.test.js": "// it('works', () => {\r\n// })\r\n"}, Changes{Tests: list{"b.test.js"}, Removed: list{"works"}, Lines: 4},
		},
		"one skipped by an option": {
			files{"b.test.js": "it('works', {skip: 'later'}, () => {\r\n})\r\n"}, Changes{Tests: list{"b.test.js"}, Runners: list{"b.test.js"}, Lines: 2},
		},
		"a new test that may skip itself": {
			files{"a_test.go": goTest + "func TestNew(t *testing.T) {\n\tt.Skip()\n}\n"}, Changes{Tests: list{"a_test.go"}, Lines: 3},
		},
		"a deleted subtest":          {files{"d.test.js": ""}, Changes{Tests: list{"d.test.js"}, Removed: list{"inner"}, Lines: 1}},
		"more in the check's script": {files{"test.sh": "one\ntwo\n"}, Changes{Tests: list{"test.sh"}, Lines: 1}},
		"less in it":                 {files{"test.sh": "two\n"}, Changes{Tests: list{"test.sh"}, Runners: list{"test.sh"}, Lines: 2}},
		"how tests run": {
			files{"Makefile": "", "sub/go.mod": ""}, Changes{Code: true, Runners: list{"Makefile", "sub/go.mod"}, Lines: 1},
		},
		"Rust's code":          {files{"lib.rs": strings.Replace(rust, "1", "2", 1)}, Changes{Code: true, Lines: 2}},
		"a test within it":     {files{"lib.rs": strings.Replace(rust, "one", "two", 1)}, Changes{Code: true, Inline: list{"lib.rs"}, Removed: list{"lib.rs"}, Lines: 2}},
		"all of those deleted": {files{"lib.rs": "fn a() {\n    1\n}\n"}, Changes{Code: true, Inline: list{"lib.rs"}, Removed: list{"lib.rs"}, Lines: 8}},
		"one of those ignored": {
			files{"lib.rs": strings.Replace(rust, "#[test]", "#[test]\n    #[ignore]", 1)}, Changes{Code: true, Inline: list{"lib.rs"}, Removed: list{"lib.rs"}, Lines: 1},
		},
		"an import of theirs":                       {files{"uses.rs": "mod tests {\n    use super::{a, b};\n}\n"}, Changes{Code: true, Inline: list{"uses.rs"}, Lines: 2}},
		"code below tests that are in another file": {files{"apart.rs": "mod tests;\nconst A: i32 = 2;\n"}, Changes{Code: true, Lines: 2}},
		"one added to them, and other code": {
			files{"lib.rs": strings.NewReplacer("1", "2", "tests {\n", "tests {\n    #[test]\n    fn b() { all().skip(1); }\n").Replace(rust)},
			Changes{Code: true, Inline: list{"lib.rs"}, Lines: 4},
		},
		"a doctest":         {files{"doc.py": "'''\n>>> 2\n'''\n"}, Changes{Code: true, Inline: list{"doc.py"}, Lines: 2}},
		"one beside a test": {files{"doc.py": "'''\n>>> 2\n'''\n", "test_d.py": ""}, Changes{Code: true, Tests: list{"test_d.py"}, Lines: 2}},
		"odd files before a test": {
			files{"link": "-> /a", "long": strings.Repeat("x", 1<<20), "new\nline \"é\"": "diff --git a b\n\x00", "test_c.py": ""},
			Changes{Code: true, Tests: list{"test_c.py"}, Removed: list{"test_c"}, Lines: 5},
		},
	} {
		tree := maps.Clone(base)
		maps.Copy(tree, c.edits)
		maps.DeleteFunc(tree, func(_, content string) bool { return content == gone })
		got, err := Compare(t.Context(), repo, from, commit(t, repo, tree), Rules{Named: list{"test.sh"}})
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %+v, %v\nwant %+v", name, got, err, c.want)
		}
	}
	if _, err := Compare(t.Context(), repo, from, strings.Repeat("1", 40), Rules{}); err == nil {
		t.Error("a commit that is missing compares well")
	}
}

func checkedOut(t *testing.T, repo git.Runner) files {
	t.Helper()
	listed, err := repo.Output(t.Context(), "ls-files", "--cached", "--others")
	must(t, err)
	found := files{}
	for _, name := range git.Lines(listed) {
		content, err := os.ReadFile(filepath.Join(repo.Dir, name))
		must(t, err)
		found[name] = string(content)
	}
	return found
}

func TestAMixtureHasTheCodeOfOneCommitAndTheTestsOfAnother(t *testing.T) {
	testenv.IsolateGit(t)
	repo := newRepo(t)
	isTest := map[string]bool{"a.go": false, "dir/b.go": false, "a_test.go": true, "dir/testdata/a b": true, "tests/x": true, "tests/x/y": true}
	trees := rapid.MapOf(rapid.SampledFrom([]string{"a.go", "dir/b.go", "a_test.go", "dir/testdata/a b", "tests/x", "tests/x/y"}), rapid.SampledFrom([]string{"1", "2"})).
		Filter(func(tree files) bool { return tree["tests/x"] == "" || tree["tests/x/y"] == "" })
	rapid.Check(t, func(rt *rapid.T) {
		earlier, tests, code := trees.Draw(rt, "earlier"), trees.Draw(rt, "tests"), trees.Draw(rt, "code")
		recipe := Recipe{SpoilSince: commit(t, repo, earlier), Tests: commit(t, repo, tests)}
		if rapid.Bool().Draw(rt, "unspoiled") {
			recipe.SpoilSince = ""
		}
		commit(t, repo, code)
		must(t, Mix(t.Context(), repo, recipe, Rules{}))
		want := maps.Clone(code)
		maps.DeleteFunc(want, func(name, _ string) bool { return isTest[name] })
		for name, content := range tests {
			if recipe.SpoilSince != "" && content != earlier[name] {
				content = nonsense
			}
			if isTest[name] {
				want[name] = content
			}
		}
		status, err := repo.Output(t.Context(), "status", "--porcelain")
		if got := checkedOut(t, repo); !maps.Equal(got, want) || status != "" || err != nil {
			rt.Fatalf("the mixture has %q, want %q; uncommitted: %q, %v", got, want, status, err)
		}
	})
}

// FuzzPatch checks that what is kept of any patch is bounded.
func FuzzPatch(f *testing.F) {
	f.Add("diff --git a b\n@@ -1 +1 @@ mod tests {\n-func TestA(\n+#[test]\ndiff --git c d\n@@\n-def test_a\n\\ No newline\n\n")
	f.Fuzz(func(t *testing.T, patch string) {
		reader := reading{ahead: []change{{path: "a.rs"}, {path: "a_test.go"}}, lost: map[string]int{}}
		changes, err := reader.read(bufio.NewReader(strings.NewReader(patch)))
		if err != nil || len(changes.Removed) > MaxNames || changes.Lines > len(patch) || len(fmt.Sprint(changes)) > 10_000 {
			t.Fatalf("%+v, %v", changes, err)
		}
	})
}

package gh

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/model"
)

// These tests need no door. What does is in e2e, against the real forge.

func run(args ...string) (code int, stdout, stderr string) {
	var out, err strings.Builder
	code = Run(args, strings.NewReader(""), &out, &err)
	return code, out.String(), err.String()
}

func wantMistake(t *testing.T, phrase string, args ...string) {
	t.Helper()
	if code, stdout, stderr := run(args...); code != 1 || stdout != "" || !strings.Contains(stderr, phrase) {
		t.Errorf("gh %q exited %d with %q and %q, want %q", args, code, stdout, stderr, phrase)
	}
}

func TestMistakesAreExplainedBeforeAnyRequest(t *testing.T) {
	for line, want := range map[string]string{
		"pr merge 2 --squash":             "Only the user merges",
		"-R o/r pr review 2 --approve":    "gh pr comment",
		"api repos/o/r/pulls/1/comments":  "gh pr view --comments",
		"run list":                        "gh pr checks",
		"pr craete":                       "gh help",
		"--json number":                   "a command must come before",
		"pr --web":                        "not available",
		"pr create -t T --web":            "no browser",
		"pr create -t T -l bug":           "--label is not available here. Labels",
		"pr create -t T --label=bug":      "--label is not available",
		"pr create -dw":                   "--web is not available",
		"pr create --titel T":             "--title TITLE",
		"pr create --title Two words":     `"words"`,
		"pr create -t T -b B -F f":        "only one of --body and --body-file",
		"pr create -f --fill-first":       "only one of --fill and --fill-first",
		"pr create -t T -F absent":        "absent",
		"issue create -t T --draft":       "unknown flag: --draft",
		"issue create -t T -b B -R o":     "Give OWNER/REPO",
		"pr comment 2":                    "--body",
		"pr edit 2":                       "say what to change",
		"pr edit 2 --title=":              "cannot be empty",
		"pr close":                        "say which pull request",
		"pr close 2 -d":                   "deletes no branch",
		"issue close 2 -r bored":          "not planned",
		"pr list --state opened":          "open, closed, all, merged",
		"issue list -s merged":            `cannot be "merged"`,
		"pr list -L 0":                    "1 or more",
		"pr list -S review:required":      `cannot use "review:required"`,
		"pr list -s open -S is:merged":    `cannot use "is:merged"`,
		"pr list --json":                  "\n  headRefName\n",
		"pr list --json=":                 "unknown JSON field",
		"issue list --json headRefName":   `unknown JSON field: "headRefName"`,
		"pr view -q .title":               "--jq needs --json",
		"pr view --json title -q .[":      "not a jq program",
		"pr view --json title -t {{.}}":   "--json and --jq",
		"pr view https://example.com/2":   "not the URL of a PR",
		"pr diff --color red":             "always, never, auto",
		"pr diff --patch -e x":            "only one of",
		"pr diff -e [":                    "Give a glob",
		"pr checks --fail-fast":           "need --watch",
		"pr checks --watch -i 0":          "1 or more",
		"repo view -b main --json name":   "only one of",
		"auth status --show-token":        "holds no token",
		"pr list --state \x1b]0;title\a ": `\x1b`,
	} {
		wantMistake(t, want, strings.Fields(line)...)
	}
}

func TestHelp(t *testing.T) {
	for line, want := range map[string]string{
		"": "gh pr checks", "help": "gh pr checks", "--help": "gh pr checks", "pr": "gh pr checks", "issue -h": "gh issue close", "--version": "gh version ",
		"pr create --help": "--fill-first", "help pr ls": "Fields for --json", "pr -R o/r view -h": "--comments",
	} {
		if code, stdout, stderr := run(strings.Fields(line)...); code != 0 || stderr != "" || !strings.Contains(stdout, want) || strings.Contains(stdout, "--web") {
			t.Errorf("gh %s exited %d with %q and %q", line, code, stdout, stderr)
		}
	}
}

func TestASelectorKeepsItsNumberAndRepository(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Int64Range(1, 1e15).Draw(t, "number")
		repo := rapid.StringMatching(`[a-z]{1,5}\.example(:[1-9]00)?/[\w-]{1,8}/\w[\w.-]{0,8}[a-s]`).Draw(t, "repo")
		branch := rapid.StringMatching(`([a-z]+:)?[0-9]*[a-z][a-z0-9/#-]*`).Filter(func(s string) bool { return !strings.Contains(s, "//") }).Draw(t, "branch")
		kind := rapid.SampledFrom([]string{"pull", "pulls", "issues"}).Draw(t, "kind")
		tail := rapid.SampledFrom([]string{"", "/", "/files", "/commits/123", "#issuecomment-9", "?w=1"}).Draw(t, "tail")
		for arg, want := range map[string]selector{
			fmt.Sprint(number): {number: number}, fmt.Sprintf("#%d", number): {number: number}, branch: {branch: branch},
			fmt.Sprintf("https://%s/%s/%d%s", repo, kind, number, tail): {repo: repo, number: number},
		} {
			if got, err := parseSelector(arg); got != want || err != nil {
				t.Fatalf("%q is %+v, %v", arg, got, err)
			}
		}
		if got, err := parseSelector(fmt.Sprintf("https://%s/commit/%d", repo, number)); err == nil {
			t.Fatalf("a commit's URL is %+v", got)
		}
		forms := []string{repo, "https://" + repo, "https://" + repo + ".git", "ssh://git@" + repo + "/"}
		if !strings.Contains(repo, ":") {
			forms = append(forms, "git@"+strings.Replace(repo, "/", ":", 1)+".git")
		}
		for _, form := range forms {
			if got, err := parseRepository(form); got != repo || err != nil {
				t.Fatalf("%q is %q, %v", form, got, err)
			}
		}
	})
}

func TestSearch(t *testing.T) {
	items := []guestapi.Item{
		{Number: 1, Kind: model.PullRequest, State: opened, Title: "Fix the parser", Body: "It crashed: see a:b", Head: "fix", IsDraft: true},
		{Number: 2, Kind: model.PullRequest, State: merged, Title: "Parser docs", Body: "The fix", Head: "fix", Fork: "bob",
			Facts: model.Facts{Author: "bob", Labels: []model.Label{{Name: "good first"}, {Name: "docs"}}}},
		{Number: 3, Kind: model.Issue, State: opened, Title: "Fix the parser"},
	}
	for query, want := range map[string]string{
		"": "12", "PARSER fix": "12", `"fix the"`: "1", "fix in:title": "1", "in:body fix": "2", `"a:b"`: "1", "crashed:": "1", "absent": "",
		"is:closed": "2", "is:open is:pr": "1", "is:draft": "1", "author:Bob": "2", `label:"good first" label:docs`: "2", "label:docs label:bug": "",
		"head:fix": "12", "head:bob:fix": "2",
		"-parser": "refused", "pars*": "refused", "(a b)": "refused", "a OR b": "refused", "label:a,b": "refused", "is:issue": "refused", "is:open is:closed": "refused", "author:a author:b": "refused",
	} {
		f, got := filter{kind: model.PullRequest, state: all}, ""
		err := f.search(query)
		for _, item := range items {
			if f.passes(item) {
				got += fmt.Sprint(item.Number)
			}
		}
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
}

func TestAQuotedPartOfATitleFindsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		phrase := rapid.StringMatching(`[ !#-~é]+`).Draw(t, "phrase")
		f := filter{kind: model.Issue, state: all}
		if err := f.search(`"` + phrase + `"`); err != nil || !f.passes(guestapi.Item{Kind: model.Issue, Title: "<" + phrase + ">"}) || f.passes(guestapi.Item{Kind: model.Issue}) {
			t.Fatalf("the filter is %+v, %v", f, err)
		}
	})
}

func TestTextStaysInItsCellAndJSONStaysJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.SampledFrom([]rune("\x1b\t\n\r\x7f\u009b\u202e\\")))).Draw(t, "text")
		var out strings.Builder
		(&printer{w: &out}).table([][]string{{text, "next"}})
		cell, whole := strings.CutSuffix(out.String(), "\tnext\n")
		if !whole || strings.ContainsFunc(cell, func(r rune) bool { return unicode.IsControl(r) || r == '\u202e' }) {
			t.Fatalf("the row is %q", out.String())
		}
		out.Reset()
		var back string
		err := emit(&exporter{call: &call{out: &printer{w: &out, isTerminal: true}}}, text)
		if err != nil || json.Unmarshal([]byte(out.String()), &back) != nil || back != text || strings.ContainsAny(out.String(), "\x1b\r\x7f\u009b\u202e") {
			t.Fatalf("the JSON is %q, %v", out.String(), err)
		}
	})
}

func TestJq(t *testing.T) {
	for program, want := range map[string]string{
		".title": "a\r\n<b>\n", ".number": "12345678901\n", ".milestone": "\n", ".labels[].name": "x\ny\n", "{number}": `{"number":12345678901}` + "\n",
		`.labels | map(.name) | join(",")`: "x,y\n", "1, halt, 2": "1\n", "empty": "", "nan": "null\n", ".title.x": "error",
	} {
		var out strings.Builder
		c := declared(command{name: "pr view", prepare: func(*call) func() error { return nil }})
		c.out = &printer{w: &out}
		export := c.exportFlags(itemFields(model.Issue))
		if err := c.parse([]string{"--json", "title,number", "--json", "labels,milestone", "-q", program}); err != nil || export.validate() != nil {
			t.Fatalf("%s: %v", program, err)
		}
		shown, err := export.item(source{}, guestapi.Item{Number: 12345678901, Title: "a\r\n<b>", Facts: model.Facts{Labels: []model.Label{{Name: "x"}, {Name: "y"}}}})
		if err != nil || emit(export, shown) != nil {
			out.WriteString("error")
		}
		if out.String() != want {
			t.Errorf("%s printed %q, want %q", program, out.String(), want)
		}
	}
}

func TestAReviewThatOnlyCommentsLeavesTheVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		item, verdicts := guestapi.Item{Facts: model.Facts{Author: "self"}}, map[string]string{}
		for range rapid.IntRange(0, 6).Draw(t, "reviews") {
			r := guestapi.Remark{Review: rapid.SampledFrom([]string{"", guestapi.Approved, guestapi.ChangesRequested, guestapi.Commented, guestapi.Dismissed}).Draw(t, "state")}
			r.Author = rapid.SampledFrom([]string{"ann", "bob", "self"}).Draw(t, "author")
			if item.Remarks = append(item.Remarks, r); r.Review != "" && r.Review != guestapi.Commented {
				verdicts[r.Author] = r.Review
			}
		}
		standing := []string{verdicts["ann"], verdicts["bob"]}
		objects, approves := slices.Contains(standing, guestapi.ChangesRequested), slices.Contains(standing, guestapi.Approved)
		if got := decision(item); (got == guestapi.ChangesRequested) != objects || (got == guestapi.Approved) != (approves && !objects) {
			t.Fatalf("the decision is %q after %v", got, verdicts)
		}
		if item.Decision = guestapi.ReviewRequired; decision(item) != guestapi.ReviewRequired {
			t.Fatal("reviews overrode the supervisor's word")
		}
	})
}

func TestADiffSplitsIntoItsFiles(t *testing.T) {
	testenv.IsolateGit(t)
	repo := git.Runner{Dir: t.TempDir()}
	do := func(args ...string) string {
		output, err := repo.Output(t.Context(), args...)
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
		return output
	}
	stage := func(files map[string]string) {
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(repo.Dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		do("add", ".")
	}
	do("init")
	stage(map[string]string{"gone": "1\n2\n", "old": "same\n", "link": "text\n", "mode": "x\n"})
	do("commit", "-m", "Base")
	do("rm", "gone")
	do("mv", "old", "new name")
	stage(map[string]string{"a.patch": "diff --git a/x b/x\n--- a/x\n+++ b/x\n", "bin": "\x00\x01", "empty": "", "é\n.txt": "no newline "})
	do("update-index", "--chmod=+x", "mode")
	do("update-index", "--cacheinfo", "120000,"+do("rev-parse", ":empty")+",link")
	text := do("diff", "--cached") + "\n"

	files, err := splitDiff(text)
	got := each(files, func(f changedFile) string { return fmt.Sprintf("%s +%d -%d", f.Path, f.Additions, f.Deletions) })
	want := []string{"a.patch +3 -0", "bin +0 -0", "empty +0 -0", "gone +0 -2", "link +0 -1", "mode +0 -0", "new name +0 -0", "é\n.txt +1 -0"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the files are %q, %v", got, err)
	}
	if kept, err := narrow(text, []string{"*.patch", "l?nk"}, false); err != nil || kept != do("diff", "--cached", "--", ":!a.patch", ":!link")+"\n" {
		t.Errorf("without two files, the diff is %q, %v", kept, err)
	}
}

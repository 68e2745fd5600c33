package inspect

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const workflow = ".github/workflows/ci.yml"

func TestScanOneCommit(t *testing.T) {
	other := strings.Repeat("1", 40)
	for name, tc := range map[string]struct {
		before, after files
		want          []string
	}{
		"ordinary":         {files{"a.go": "1\n"}, files{"a.go": "2\n", ".github/CODEOWNERS": "x", "empty": ""}, nil},
		"workflow changed": {files{workflow: "1"}, files{workflow: "2"}, []string{"workflow " + workflow + ":0"}},
		"workflow renamed": {files{workflow: "1"}, files{"old.yml": "1"}, []string{"workflow " + workflow + ":0"}},
		".github as a link": {files{".github/x": "1"}, files{".github": link + "elsewhere"},
			[]string{"workflow .github:0", "agent .github:0", "symlink .github:0"}},
		".github as a submodule": {nil, files{".github": gitlink + other, ".gitmodules": "[submodule \"x\"]\npath = .github\nignore = all\n"},
			[]string{"workflow .github:0", "agent .github:0", "submodule .github:0", "submodule .gitmodules:0"}},
		"secret in a binary":       {nil, files{"a.png": "\x00\n\x00" + token(1) + "\x00"}, []string{"binary a.png:0", "secret a.png:2"}},
		"assignment ended by NUL":  {nil, files{"a": "api_key=" + noise(1, 32) + "\x00"}, []string{"binary a:0", "secret a:1"}},
		"short keyword amid noise": {nil, files{"a": "\xffkey=" + noise(1, 20) + "\x00\xff"}, []string{"binary a:0", "secret a:1"}},
		"exempt paths": {nil, files{"node_modules/x/a.js": token(1), "yarn.lock": token(2), "a.svg": privateKey(3)},
			[]string{"secret node_modules/x/a.js:1", "secret yarn.lock:1", "lockfile yarn.lock:0", "secret a.svg:1"}},
		"exemptions in the commit": {nil, files{
			".gitattributes": "* -diff\n", ".gitleaks.toml": "[allowlist]\npaths = ['.*']\n", ".gitleaksignore": "a:github-pat:1\n",
			"a": token(1) + " # gitleaks:allow\n", "b": "api_key = " + noise(2, 32) + " # --mount=type=secret,\n",
			"c": strings.Replace(privateKey(3), "\n", "\nComment: false\n", 1),
		}, []string{"secret a:1", "secret b:1", "secret c:1"}},
		"module checksum":     {nil, files{"go.sum": "example.com/auth v1.0.0 h1:" + noise(1, 43) + "=\n"}, []string{"lockfile go.sum:0"}},
		"one secret, twice":   {nil, files{"a": "token = " + token(1), "b": "\n" + token(1)}, []string{"secret a:1"}},
		"old secret stays":    {files{"a": token(1) + "\n"}, files{"a": "new\n" + token(1) + " edited\n"}, nil},
		"old secret moves":    {files{"a": privateKey(1)}, files{"b": privateKey(1)}, nil},
		"old secret removed":  {files{"a": token(1)}, files{"a": ""}, nil},
		"key replaced":        {files{"a": "\n" + privateKey(1)}, files{"a": "\n" + privateKey(2)}, []string{"secret a:2"}},
		"key store":           {nil, files{"a.p12": "x"}, []string{"secret a.p12:0"}},
		"renamed into a rule": {files{"a": "password = \"" + noise(1, 9) + "\"\n"}, files{"a.tf": "password = \"" + noise(1, 9) + "\"\n"}, []string{"secret a.tf:1"}},
		"secret as a name":    {nil, files{token(1): "", token(2) + "/": ""}, []string{"secret " + token(1) + ":0", "secret " + token(2) + ":0"}},
		"invisible": {files{"a": "old\u200b\n"}, files{"a": "old\u200b\nnew\u202e\n\u202e", "\ufeffb": "", "c": "\x00 \u202e"},
			[]string{"invisible a:2", "invisible \ufeffb:0", "invisible c:1", "binary c:0"}},
		"noise is not invisible": {nil, files{"a": "\x00" + strings.Repeat("\xff", 40) + "\u00ad"}, []string{"binary a:0"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			base := f.commit(tc.before)
			expect(t, f.scan(f.commit(tc.after, base), base), tc.want...)
		})
	}
}

func TestScanSeesEveryCommit(t *testing.T) {
	f := newFixture(t)
	root := f.commit(files{"a": token(1), "l": link + "harmless"})
	empty := f.commit(files{"a": token(1), "l": link + "harmless"}, root)
	head := f.commit(files{"l": link + "/etc/\x1b/" + token(1)}, empty)
	got := f.scan(head)
	expect(t, got, "secret a:1", "symlink l:0")
	if got[0].Commit != root || got[0].Detail != "github-pat ("+token(1)[:4]+"…)" {
		t.Errorf("secret: %+v", got[0])
	}
	if got[1].Commit != head || got[1].Detail != `symlink to /etc/\x1b/[secret]` {
		t.Errorf("symlink: %+v", got[1])
	}
}

func TestOldSecretIsNotNewAfterTwoEdits(t *testing.T) {
	f := newFixture(t)
	base := f.commit(files{"a": token(1) + "\n"})
	first := f.commit(files{"a": token(1) + "\nmore\n"}, base)
	expect(t, f.scan(f.commit(files{"a": token(1) + " edited\nmore\n"}, first), base))
}

func TestScanReadsTheWholeCommitObject(t *testing.T) {
	f := newFixture(t)
	header := strings.Replace(people, "Ann", token(1), 1) + "extra " + token(2) + "\n"
	expect(t, f.scan(f.rawCommit(header+"\nFix\u200b\n\x00"+token(3), nil)), "secret :0", "secret :0", "secret :2", "invisible :1")
}

func TestScanMerges(t *testing.T) {
	f := newFixture(t)
	start := files{workflow: "old\n", "shared": "1\n"}
	onMain := start.with(files{workflow: "new\n", "shared": "1\n" + token(1) + "\n\u200b\n", "CLAUDE.md": "x", "a.png": "\x00"})
	old := f.commit(start)
	main := f.commit(onMain, old)
	feature := f.commit(start.with(files{"shared": "0\n1\n"}), old)
	side := f.commit(start.with(files{"side": "x"}), old)
	merged := onMain.with(files{"shared": "0\n" + onMain["shared"]})

	honest := f.commit(merged, feature, main)
	expect(t, f.scan(honest, main))
	expect(t, f.scan(honest, main, feature))

	evil := merged.with(files{"shared": token(2) + "\n" + merged["shared"], ".envrc": "x", "side": "x"})
	expect(t, f.scan(f.commit(evil, feature, main), main), "secret shared:1", "hook .envrc:0")
	expect(t, f.scan(f.commit(evil, feature, main, side), main), "secret shared:1", "hook .envrc:0")

	reverting := f.commit(merged.with(files{workflow: "old\n"}), main, feature)
	expect(t, f.scan(reverting, main), "workflow "+workflow+":0")
	expect(t, f.scan(reverting, main, feature), "workflow "+workflow+":0")

	orphan := f.commit(files{"x": token(3)})
	dropping := f.commit(files{"CLAUDE.md": "x"}, main, orphan)
	expect(t, f.scan(dropping, main), "secret x:1", "workflow "+workflow+":0")
	expect(t, f.scan(dropping, main, orphan), "workflow "+workflow+":0", "agent CLAUDE.md:0")
}

func TestUserConfigChangesNothing(t *testing.T) {
	f := newFixture(t)
	base := f.commit(files{"é": "1\n\n2\n3\n4\n5\n", "old": "same\n"})
	head := f.commit(files{"é": "1\n\n2\n3\n4\n" + token(1) + "\n", "new": "same\n", "m": gitlink + base, ".gitattributes": "* -diff\n"}, base)
	answers := func() string {
		commits, err := Commits(t.Context(), f.repo, head, []string{base})
		f.check(err)
		stats, err := Stat(t.Context(), f.repo, base, head)
		f.check(err)
		return fmt.Sprint(commits, stats, f.scan(head, base), f.diff(base, head, false))
	}
	want := answers()
	home := os.Getenv("HOME")
	f.check(os.Mkdir(filepath.Join(home, "git"), 0o700))
	f.write(filepath.Join(home, "git", "attributes"), "* -diff\n")
	f.write(filepath.Join(home, ".gitconfig"), `[diff]
	external = false
	noprefix = true
	ignoreSubmodules = all
	suppressBlankEmpty = true
	orderFile = missing
[color]
	ui = always
[core]
	quotePath = true
	bigFileThreshold = 1
[log]
	showSignature = true
[i18n]
	logOutputEncoding = UTF-16
[safe]
	bareRepository = explicit
`)
	t.Setenv("GIT_DIFF_OPTS", "-u0")
	t.Setenv("GIT_EXTERNAL_DIFF", "false")
	t.Setenv("GIT_CONFIG_PARAMETERS", "'core.bigFileThreshold=1'")
	if got := answers(); got != want || !strings.Contains(got, "+++ b/é\n") {
		t.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}

func TestClassify(t *testing.T) {
	for want, paths := range map[Kind][]string{
		Workflow: {".GitHub/Workflows/a.yml", ".github/workflows", ".github/actions/x/run.sh", "tools/action.yml", ".gitlab-ci.yml",
			".circleci/config.yml", "ci/Jenkinsfile", ".git\u200chub/workflows/a", ".github./workflows/a\nb", `.github\workflows\a`},
		Hook:        {".husky/pre-commit", ".githooks/x", ".pre-commit-config.yaml", "lefthook.yml", "a/.envrc", ".vscode/tasks.json", ".devcontainer/Dockerfile"},
		AgentConfig: {"a/b/claude.md", "AGENTS.md", "a/.claude/settings.json", ".claude", ".mcp.json", ".cursorrules", ".github/copilot-instructions.md", ".aider.conf.yml"},
		Lockfile:    {"web/package-lock.json", "Cargo.lock", "go.sum"},
		"":          {"main.go", ".gitignore", ".github/CODEOWNERS", "docs/.github/workflows/a.yml", "src/hooks/use.ts", "agents/main.go", "clock"},
	} {
		for _, path := range paths {
			var got Kind
			for _, class := range classify(path) {
				got += class.kind
			}
			if got != want {
				t.Errorf("%q is %q, want %q", path, got, want)
			}
		}
	}
}

// BenchmarkScan reads 50 commits that each add a file of source-like text, dense in the words that wake the rules.
func BenchmarkScan(b *testing.B) {
	f := newFixture(b)
	head := f.commit(nil)
	var size int
	for i := range 50 {
		var source strings.Builder
		for line := range 1000 {
			fmt.Fprintf(&source, "\tvalue%d := lookup(table, %d) // %s\n", line, i, []string{"by key", "first", "second", "third", "fourth"}[line%5])
		}
		head = f.commit(files{fmt.Sprintf("file%d.go", i): source.String()}, head)
		size += source.Len()
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		expect(b, f.scan(head))
	}
}

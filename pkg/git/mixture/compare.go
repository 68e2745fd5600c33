package mixture

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/text/pattern"
)

// MaxNames is how many names each list of Changes has at most.
const MaxNames = 10

// Changes is what one commit does to the tests of another.
type Changes struct {
	// Tests are the test files that it adds, changes or deletes, and Code says that it changes another file too.
	Tests []string `json:"tests"`
	Code  bool     `json:"code"`
	// Removed are the test files and the tests that it deletes or renames.
	Removed []string `json:"removed"`
	// Runners are the changed files that can decide which tests run, or how.
	Runners []string `json:"runners"`
	// Inline are the source files in which it changes a test.
	Inline []string `json:"inline"`
	// Lines counts those added and removed.
	Lines int `json:"lines"`
}

var (
	// declaration finds a test's name, in one of its groups.
	declaration = pattern.Lazy(`^func (?:\([^)]*\) )?((?:Test|Fuzz|Example)\w*)\(|^\s*(?:async )?def (test\w*)|` +
		"(?:^|\\s)(?:t\\.Run|t\\.test|it|test)(?:\\.concurrent|\\.each\\(.*\\))?[( ]\\s*['\"`](.+?)['\"`]\\s*(?:,|do\\b|$)|" +
		`^\s*(?:(?:pub|public|async) )*(?:fn|void|fun) (\w+)\(`)
	// skipping turns a test off, and overriding turns off others or takes over their running.
	skipping = pattern.Lazy(`\.(?:[sS]kip(?:f|Now|[iI]f|Unless|Test)?|todo|xfail|importorskip|expectedFailure)\b|\b(?:skip|todo): ?[^f\s]|` +
		`^\s*(?:x(?:it|test|describe)\b|@skip|#\[ignore|@Disabled|@Ignore)`)
	overriding = pattern.Lazy(`\b(?:it|test|describe|suite)\.only\b|^\s*f(?:it|describe)\(['"]|^func TestMain\(|^//go:build|^pytestmark\b`)
	comment    = pattern.Lazy(`^\s*(?://|/\*|#[^[])`)
	// attribute belongs to the next test or class.
	attribute = pattern.Lazy(`^\s*(?:@|#\[)`)
	class     = pattern.Lazy(`\b(?:class|mod) \w`)
	// dropsInline is a changed line among the tests in a source file that may drop one, unless it is an import.
	dropsInline = pattern.Lazy(`^-|^\+.*(?:#\[ignore|\b(?:it|test|describe)\.(?:skip|only|todo)|SkipZigTest)`)
	importing   = pattern.Lazy(`^.\s*use [\w:]`)
	// inline is matched with a file's extension before the line. A hunk's header has the block that it lies in.
	inline = pattern.Lazy(`^\.rs (?:@@.*@@ (?:pub )?mod tests?(?: |$)|[-+].*#\[(?:cfg\(test\)|(?:\w+::)?r?s?test)[\](])|` +
		`^\.zig (?:@@.*@@ |[-+])test [{"]|^\.d (?:@@.*@@ |[-+]).*\bunittest\b|^\.[cm]?[jt]sx? .*import\.meta\.vitest`)
	doctest = pattern.Lazy(`^\.py [-+]\s*>>> |^\.exs? [-+]\s*iex>`)
)

// change is one file's, with its mode and object afterwards.
type change struct {
	status, path, mode, id string
}

const (
	added   = "A"
	deleted = "D"
)

func list(ctx context.Context, repo git.Runner, from, to string) (changes []change, err error) {
	var fields []string
	err = worktree.Records(ctx, repo, func(record string) error {
		if fields == nil {
			if fields = strings.Fields(record); len(fields) != 5 {
				return fmt.Errorf("git lists a change as %q", record)
			}
			return nil
		}
		changes, fields = append(changes, change{mode: fields[1], id: fields[3], status: fields[4], path: record}), nil
		return nil
	}, diffTree(from, to, "-z")...)
	return changes, err
}

func diffTree(from, to string, format ...string) []string {
	options := []string{"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"}
	return slices.Concat(options, format, []string{"--end-of-options", from, to, "--"})
}

// Compare reads what to changes of from.
func Compare(ctx context.Context, repo git.Runner, from, to string, rules Rules) (Changes, error) {
	changes, err := list(ctx, repo, from, to)
	if err != nil {
		return Changes{}, err
	}
	// With no worktree and no index, git finds no .gitattributes, which could have a test pass for binary.
	if repo.Dir, err = repo.Output(ctx, "rev-parse", "--absolute-git-dir"); err != nil {
		return Changes{}, err
	}
	repo = worktree.Configured(repo).With("GIT_INDEX_FILE=no-index", "GIT_DIFF_OPTS=")
	patch, writer := io.Pipe()
	defer func() { _ = patch.Close() }()
	go func() {
		writer.CloseWithError(repo.Stream(ctx, nil, writer, diffTree(from, to, "--patch", "--unified=0")...))
	}()
	reader := reading{rules: rules, ahead: changes, lost: map[string]int{}}
	return reader.read(bufio.NewReader(patch))
}

// reading goes through a patch, which has its files in the order of ahead.
type reading struct {
	Changes
	rules Rules
	ahead []change
	// header began the patch of file. A file that becomes a link has two patches, with one header.
	header  string
	file    change
	role    role
	inHunks bool
	// inNewTest says that this hunk has begun a test, which may skip itself.
	inNewTest bool
	// skipsNext says that an added attribute skips what follows it, which is harmless if that is a new test.
	skipsNext bool
	// inInline says that this hunk has come to tests in a source file.
	inInline bool
	// lost counts how many more tests of each name are removed than added.
	lost     map[string]int
	doctests []string
}

func (r *reading) read(patch *bufio.Reader) (Changes, error) {
	for {
		line, err := startOfLine(patch)
		if errors.Is(err, io.EOF) {
			r.endAttributes()
			return r.result(), nil
		}
		if err != nil {
			return Changes{}, err
		}
		switch {
		case strings.HasPrefix(line, "diff --git "):
			r.begin(line)
		case r.inHunks || strings.HasPrefix(line, "@@"):
			r.inHunks = true
			r.take(line)
		}
	}
}

// startOfLine passes over what does not fit in the reader's buffer.
func startOfLine(r *bufio.Reader) (string, error) {
	start, more, err := r.ReadLine()
	line := string(start)
	for more && err == nil {
		_, more, err = r.ReadLine()
	}
	return line, err
}

func (r *reading) begin(header string) {
	r.endAttributes()
	if r.inHunks = false; header == r.header || len(r.ahead) == 0 {
		return
	}
	r.header, r.file, r.ahead = header, r.ahead[0], r.ahead[1:]
	r.role = r.rules.roleOf(r.file.path)
	if r.role.isTest {
		note(&r.Tests, r.file.path)
	} else {
		r.Code = true
	}
	if r.role.isTest && r.file.status == deleted {
		note(&r.Removed, r.file.path)
	}
	// A module of its own takes a folder out of `go test ./...`.
	if r.role.runsTests || (!r.role.isTest && r.file.status == added && path.Base(r.file.path) == "go.mod") {
		note(&r.Runners, r.file.path)
	}
}

func (r *reading) take(line string) {
	change := 0
	if strings.HasPrefix(line, "+") {
		change = 1
	} else if strings.HasPrefix(line, "-") {
		change = -1
	}
	r.Lines += change * change
	if !r.role.isTest {
		r.takeSource(line, change)
		return
	}
	if change == 0 || r.file.status == deleted {
		r.inNewTest = false
		r.endAttributes()
		return
	}
	r.takeTest(line[1:], change)
}

func (r *reading) takeTest(text string, change int) {
	altersFile := change > 0 && r.file.status != added
	switch found := declaration().FindStringSubmatch(text); {
	case attribute().MatchString(text) && found == nil && !r.role.isScript:
		r.inNewTest = false
		r.skipsNext = r.skipsNext || (altersFile && skipping().MatchString(text))
		return
	case found != nil && !comment().MatchString(text):
		name := cmp.Or(found[1:]...)
		r.lost[name] -= change
		r.inNewTest = r.lost[name] < 0
		r.skipsNext = r.skipsNext && !r.inNewTest
		r.endAttributes()
	case class().MatchString(text):
		r.endAttributes()
	}
	turnsOff := overriding().MatchString(text) || (!r.inNewTest && skipping().MatchString(text))
	if (altersFile && turnsOff) || (change < 0 && r.role.isScript) {
		note(&r.Runners, r.file.path)
	}
}

// endAttributes is called where those that were added have met no new test.
func (r *reading) endAttributes() {
	if r.skipsNext {
		note(&r.Runners, r.file.path)
	}
	r.skipsNext = false
}

// takeSource looks for tests in a source file. No mixture can put those back, so one that loses a line counts as removed.
func (r *reading) takeSource(line string, change int) {
	typed := path.Ext(r.file.path) + " " + line
	r.inInline = inline().MatchString(typed) || (r.inInline && change != 0)
	if r.inInline {
		note(&r.Inline, r.file.path)
		if dropsInline().MatchString(line) && !importing().MatchString(line) {
			note(&r.Removed, r.file.path)
		}
	} else if doctest().MatchString(typed) {
		note(&r.doctests, r.file.path)
	}
}

func (r *reading) result() Changes {
	for _, name := range slices.Sorted(maps.Keys(r.lost)) {
		if r.lost[name] > 0 {
			note(&r.Removed, name)
		}
	}
	// Most examples in comments are never run, so they must not spoil the proof that test files give.
	if len(r.Tests) == 0 && len(r.Inline) == 0 {
		r.Inline = r.doctests
	}
	return r.Changes
}

func note(names *[]string, name string) {
	if name = fmt.Sprintf("%.200s", name); len(*names) < MaxNames && !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
}

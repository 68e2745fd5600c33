package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// programStrings returns each string of the program, with a gap where it is joined to something computed.
func programStrings(t *testing.T) []string {
	t.Helper()
	var all []string
	eachFile(t, ".go", func(name string, content []byte) {
		if !strings.HasPrefix(name, "pkg/") || strings.HasSuffix(name, "_test.go") {
			return
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, content, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if joined := flatten(node); joined != gap {
				all = append(all, joined)
			}
		}
	})
	return all
}

// gap stands for the part of a message that varies.
const gap = "…"

func flatten(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BasicLit:
		if value, err := strconv.Unquote(node.Value); err == nil {
			return value
		}
	case *ast.BinaryExpr:
		if node.Op == token.ADD {
			return flatten(node.X) + flatten(node.Y)
		}
	}
	return gap
}

// says reports whether one string has all the fixed parts of a message, in order.
func says(all []string, message string) bool {
	return slices.ContainsFunc(all, func(rest string) bool {
		for part := range strings.SplitSeq(message, gap) {
			var found bool
			// The colon before a wrapped error is not part of the string.
			if _, rest, found = strings.Cut(rest, strings.Trim(part, ` :"`)); !found {
				return false
			}
		}
		return true
	})
}

func TestEveryQuotedMessageIsInTheProgram(t *testing.T) {
	all := programStrings(t)
	messages := readPages(t)["docs/troubleshooting.md"].blocks["text"]
	if len(messages) == 0 {
		t.Error("no message was found")
	}
	for _, message := range messages {
		if !says(all, message) {
			t.Errorf("docs/troubleshooting.md quotes %q, which the program does not say", message)
		}
	}
	if madeUp := "no container engine … has no models"; says(all, madeUp) {
		t.Errorf("%q passes for a message", madeUp)
	}
}

func TestEveryNamedSettingIsInTheProgram(t *testing.T) {
	setting := regexp.MustCompile(`\bFORGE_[A-Z_]*[A-Z]\b`)
	known := setting.FindAllString(strings.Join(programStrings(t), "\n"), -1)
	for _, p := range readPages(t) {
		for _, name := range setting.FindAllString(strings.Join(p.shellLines(), "\n"), -1) {
			if !slices.Contains(known, name) {
				t.Errorf("%s names %s, which the program does not know", p.name, name)
			}
		}
	}
}

func TestEveryNamedTestExists(t *testing.T) {
	const name = `(?:Test|Fuzz|Benchmark)[A-Z]\w*`
	declaration, mention := regexp.MustCompile(`(?m)^func (`+name+`)\(`), regexp.MustCompile(`^`+name+`$`)
	declared, mentions := map[string]bool{}, 0
	eachFile(t, "_test.go", func(_ string, content []byte) {
		for _, match := range declaration.FindAllSubmatch(content, -1) {
			declared[string(match[1])] = true
		}
	})
	for _, p := range readPages(t) {
		for _, span := range p.spans {
			if !mention.MatchString(span) {
				continue
			}
			if mentions++; !declared[span] {
				t.Errorf("%s names %s, which does not exist", p.name, span)
			}
		}
	}
	if mentions == 0 {
		t.Error("no test's name was found")
	}
}

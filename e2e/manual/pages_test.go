package manual

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var project = os.DirFS("../..")

// page is what the tests need of one Markdown file.
type page struct {
	name                   string
	headings, links, spans []string
	// blocks holds the lines of fenced code, by language.
	blocks map[string][]string
}

// eachFile reads the project's files that end in suffix, leaving out what builds make.
func eachFile(t *testing.T, suffix string, use func(name string, content []byte)) {
	t.Helper()
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (slices.Contains([]string{"bin", "build", "dist"}, name) || name != "." && strings.HasPrefix(name, ".")):
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(name, suffix):
			return nil
		}
		content, err := fs.ReadFile(project, name)
		use(name, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func readPages(t *testing.T) map[string]page {
	t.Helper()
	pages := map[string]page{}
	eachFile(t, ".md", func(name string, content []byte) { pages[name] = parsePage(name, content) })
	if len(pages["README.md"].links) == 0 {
		t.Fatal("the README was not read")
	}
	return pages
}

func parsePage(name string, source []byte) page {
	p := page{name: name, blocks: map[string][]string{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	visit(document, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Heading:
			p.headings = append(p.headings, plain(node, source))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, strings.ReplaceAll(plain(node, source), "\n", " "))
		case *ast.FencedCodeBlock:
			language := string(node.Language(source))
			p.blocks[language] = append(p.blocks[language], strings.Split(strings.TrimSpace(string(node.Lines().Value(source))), "\n")...)
		}
	})
	return p
}

func visit(node ast.Node, use func(ast.Node)) {
	use(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		visit(child, use)
	}
}

func plain(node ast.Node, source []byte) string {
	var out []byte
	visit(node, func(node ast.Node) {
		if part, ok := node.(*ast.Text); ok {
			out = append(out, part.Value(source)...)
		}
	})
	return string(out)
}

// resolve returns the file that a relative link names, and its anchor.
func (p page) resolve(link string) (file, anchor string) {
	file, anchor, _ = strings.Cut(link, "#")
	if file == "" {
		return p.name, anchor
	}
	return path.Join(path.Dir(p.name), file), anchor
}

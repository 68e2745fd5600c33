package outtext

import (
	"flag"
	"log"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"forge/pkg/text/issueref"
)

// These defaults make a run repeatable. -rapid.seed and -rapid.checks override them.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

var pieces = []string{
	"\n", "`", " ", "@ann", "\n\n", "```", "#2", "\n```\n", "  ", "- ", "\\", "> ", "``", "~~~", "\n  ```\n", "\n    ", "\t", "1. ", "2. ",
	"@", "ann", "#", "2", "#1", "GH-2", "GH", "-", "o/r", "forge/app", "&#64;", "&#x40", "&num;", "&nbsp", "&amp;", "&#124;", "&", ";",
	"*", "_", "[", "]", "](", "(", ")", "[^a]: ", "[^", "[a]: ", "\"", "|", "\n-|-\n", "$", "\r", "\x00", "\ufeff", "a@b.co", ".",
	"<", ">", "<!--", "-->", "<b>", "</b>", "<pre>", "<br>", "<textarea>", "<?", "\n<details>\n", "\n</details>\n", "<summary>", "</summary>",
	"<!-- forge:x -->", "https://example.com/", "www.", " http://localhost:3000/x ", "Fixes ", "https://github.com/o/r/issues/9",
}

var hostile = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 6, 40).Draw(t, "pieces"), "")
})

// live is what GitHub acts on within one text node. Only #57 was promoted, so only a bare #57 is taken out first.
var (
	live     = regexp.MustCompile(`(?i)(^|\W)@[a-z0-9]|#\d+\b|\bgh-\d+\b|\b` + issueref.Keyword + `:?\s+https://github.com/o/r/issues/9`)
	promoted = regexp.MustCompile(`(^|[^r])#57\b`)
)

const footer = "Footer.\n\n<!-- forge:own -->"

// fault reads a page as GitHub's filters do, and says what is wrong with it.
func fault(page string) string {
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return err.Error()
	}
	footed := false
	for node := range root.Descendants() {
		if node.Type != html.TextNode {
			continue
		}
		footed = footed || node.Data == "Footer." && node.Parent.Data == "p" && node.Parent.Parent.Data == "body"
		inert := false
		for parent := range node.Ancestors() {
			inert = inert || parent.Data == "code" || parent.Data == "a"
		}
		if found := live.FindString(promoted.ReplaceAllString(node.Data, "$1 ok ")); found != "" && !inert {
			return "live text " + found
		}
	}
	if !footed {
		return "the footer was swallowed"
	}
	return ""
}

var renderer = goldmark.New(
	goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))

// checkInert fails if body renders as anything live, has a marker beside forge's own, or contains local.
func checkInert(t rapid.TB, body, local string) {
	t.Helper()
	var page strings.Builder
	if err := renderer.Convert([]byte(body), &page); err != nil {
		t.Fatal(err)
	}
	if wrong := fault(page.String()); wrong != "" {
		t.Fatalf("%s in %q, shown as %q", wrong, body, page.String())
	}
	if strings.Count(body, "<!-- forge:") != 1 || strings.Contains(body, local) {
		t.Fatalf("a marker or a local URL is left in %q", body)
	}
}

func TestNothingLiveSurvivesInABody(t *testing.T) {
	opts := options
	opts.Footer = footer
	rapid.Check(t, func(t *rapid.T) {
		got, err := Prepare("t", hostile.Draw(t, "body"), opts)
		if err != nil {
			t.Fatal(err)
		}
		checkInert(t, got.Body, "localhost")
	})
}

func TestNothingLiveSurvivesInATitle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got, err := Prepare(strings.Repeat("x", rapid.IntRange(1, 260).Draw(t, "padding"))+" "+hostile.Draw(t, "title"), "", options)
		if err != nil {
			t.Fatal(err)
		}
		if live.MatchString(promoted.ReplaceAllString(got.Title, "$1 ok ")) || utf8.RuneCountInString(got.Title) > maxTitle || strings.Contains(got.Title, "\n") {
			t.Fatalf("got %q", got.Title)
		}
	})
}

func TestAnyTitleHasASlug(t *testing.T) {
	valid := regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	rapid.Check(t, func(t *rapid.T) {
		if slug := Slug(rapid.OneOf(rapid.String(), hostile).Draw(t, "title")); !valid.MatchString(slug) || len(slug) > maxSlug {
			t.Fatalf("got %q", slug)
		}
	})
}

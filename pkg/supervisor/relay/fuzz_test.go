package relay

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// FuzzMarkup parses a filtered page as a browser does, and checks that no element in it acts by itself.
func FuzzMarkup(f *testing.F) {
	f.Add(`<svg><style><script>a</script></style><foreignObject><META HTTP-EQUIV=refresh><base href=a><iframe src=b>`)
	f.Add(`<noscript><p title="</noscript><link rel=preconnect>"><!--<script/>--><![CDATA[<embed>]]><object>`)
	f.Add(`<math><mtext><textarea></textarea><link rel=icon rel=dns-prefetch><pre class="language-math"><frameset>`)
	f.Fuzz(func(t *testing.T, page string) {
		var out strings.Builder
		if err := filterMarkup(&out, strings.NewReader(page), rand.Text(), newScripts(), describeSlot); err != nil {
			t.Fatal(err)
		}
		root, err := html.Parse(strings.NewReader(out.String()))
		if err != nil {
			return // It nests deeper than the parser allows.
		}
		for node := range root.Descendants() {
			tag := html.Token{Attr: node.Attr}
			isHint := !slices.Contains([]string{"stylesheet", "icon", "alternate icon"}, attribute(tag, "rel"))
			acts := slices.Contains([]string{"script", "base", "iframe", "frame", "object", "embed"}, node.Data) ||
				(node.Data == "meta" && attribute(tag, "http-equiv") != "") || (node.Data == "link" && isHint)
			if node.Type == html.ElementNode && acts {
				t.Fatalf("%q has a %s", out.String(), node.Data)
			}
		}
	})
}

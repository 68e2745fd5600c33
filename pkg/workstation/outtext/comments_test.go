package outtext

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCommentsAreDroppedOutsideCode(t *testing.T) {
	for _, c := range [][2]string{
		{"## Why\r\n<!-- Say why,\r\n\r\n```\r\nin short. -->\r\nSpeed.", "## Why\n\nSpeed."},
		{"No heading\n<!-- a -->\n<!-- b -->\n---\n- item\n<!-- c -->\n- item\n<!-- d -->\nNo item", "No heading\n\n---\n- item\n- item\n\nNo item"},
		{"- a <!-- b\n- c --> d", "- a <·!-- b\n- c --> d"},
		{"a <!-- b <!-- c\nd --> e", "a <·!-- b  e"},
		{"- [x] Tests <!-- run `make` -->\n\n    <!-- or say why not -->\n- [ ] Docs", "- [x] Tests \n\n- [ ] Docs"},
		{"a<!-->b<!--->c <!-- 1 --><!-- 2 -->d", "a b c d"},
		{"Shown.\n\n<!-- never closed\n\nand so hidden", "Shown."},
		{"> <!-- quoted\n> hint -->\n> text", "> \n> text"},
		{"gh<!-- -->p_x @<!-- -->ann <<!-- -->!-- forge:x -->", "gh p_x @ ann < !-- forge:x -->"},
		{"Done. <!-- forge:FAKE -->", "Done."},
		{"Use `<!-- x -->` here <!-- y -->", "Use `<!-- x -->` here"},
		{"```html\n<!-- x -->\n```\n<!-- y -->\n~~~\n<!-- z -->\n~~~", "```html\n<!-- x -->\n```\n\n~~~\n<!-- z -->\n~~~"},
		{"Code:\n\n    <!-- x -->", "Code:\n\n    <·!-- x -->"},
		{`\<!-- x -->`, `\<·!-- x -->`},
		{"a <!-- b\n\nc --> d", "a <·!-- b\n\nc --> d"},
	} {
		if got := visible(prepare(t, "Title", c[0]).Body); got != c[1] {
			t.Errorf("%q became %q, want %q", c[0], got, c[1])
		}
	}
}

func TestATemplatesHintsGoAndItsTextStays(t *testing.T) {
	shown := rapid.SampledFrom([]string{"## Shown", "- [ ] shown", "Shown.", "```\n<!-- shown -->\n```", "`<!-- shown -->`", "", "> shown"})
	hints := rapid.SampledFrom([]string{"<!-- hint -->", "<!--\nhint\n\n```\nhint\n-->", "  <!-- hint -->", "Shown <!-- hint -->"})
	rapid.Check(t, func(t *rapid.T) {
		body := strings.Join(rapid.SliceOf(rapid.OneOf(shown, hints)).Draw(t, "lines"), "\n")
		got := withoutComments(body)
		if strings.Contains(got, "hint") || strings.Count(got, "hown") != strings.Count(body, "hown") {
			t.Fatalf("%q became %q", body, got)
		}
	})
}

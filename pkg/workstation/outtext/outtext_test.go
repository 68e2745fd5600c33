package outtext

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"forge/pkg/text/problem"
)

var options = Options{Promoted: map[int64]int64{1: 57}, LocalHosts: []string{"review.example:3000"}, Slug: "forge/app"}

// visible shows each zero-width space as a dot.
func visible(text string) string { return strings.ReplaceAll(text, gap, "·") }

func prepare(t *testing.T, title, body string) Text {
	t.Helper()
	got, err := Prepare(title, body, options)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestLiveTextIsRewritten(t *testing.T) {
	for _, c := range [][2]string{
		{"Fixes #1, fixes #2", "Fixes #57, fixes #·2"},
		{"(forge/app#1) forge/app#2 o/r#1 o/r-#1 GH-1 #1/#1", "(#57) forge/app#·2 o/r#·1 o/r-#·1 GH-·1 #57/#57"},
		{"Closes: https://github.com/o/r/issues/9", "C·loses: https://github.com/o/r/issues/9"},
		{"**fixes** [it][1]\n\n[1]: //github.com/o/r/pull/9", "**f·ixes** [it][1]\n\n[1]: //github.com/o/r/pull/9"},
		{"cc @ann, @org/team _a_@bob", "cc @·ann, @·org/team _a_@·bob"},
		{`&#64;ann &num;2 &commat;ann \@ann \#2 GH\-2`, `&·#·64;ann &·num;2 &·commat;ann \@·ann \#·2 GH\-·2`},
		{"#1https://example.com/", "#·1https://example.com/"},
		{"[^ #1\n] www.a@b.coGH-2", "[·^ #57\n] www.a@b.coGH-·2"},
		{"a &#124; b", "a &#x7c; b"},
		{"https://example.com/@ann#2", "https://example.com/%40ann#%32"},
		{"`a @ann", "`a @·ann"},
		{"\\`@ann`", "\\`@·ann`"},
		{"a|b\n-|-\n`x| @ann`", "a|b\n-|-\n`x| @·ann`"},
		{"<div>\n`@ann`\n</div> @<b>x", "<·div>\n`@ann`\n<·/div> @<·b>x"},
		{"<details>\n`@ann`", "<details>\n`@·ann`\n\n</details>"},
		{"<details>\n```\n@ann\n```\n</details>", "<details>\n\n```\n@ann\n```\n</details>"},
		{"a <!-- open", "a <·!-- open"},
		{"````\n@ann\n```", "````\n@ann\n```\n````"},
		{"- a\n  ```\n@ann", "- a\n  ·```\n@·ann"},
		{"```\n<!-- forge:promoted 1 -->\nfixes #2\n```", "```\n<·!-- forge·:promoted 1 -->\nf·ixes #2\n```"},
		{"a\r\nb\x1b[2J\xff", "a\nb\ufffd[2J\ufffd"},
		{"See http://forge.localhost:3000/forge/app/pulls/1.", "See [local URL]."},
		{"[a](http://u:p@127.8.0.1/x) `curl localhost:80/a?b`", "[a]([local URL]) `curl [local URL]`"},
		{"http://[::1]:80/ //0.0.0.0 HTTP://LOCALHOST. http://0x7f.1/ review.example/a", "[local URL] [local URL] [local URL]. [local URL] [local URL]"},
		{"https://example.com/?next=http://localhost/a", "https://example.com/?next=[local URL]"},
	} {
		got := prepare(t, "t", c[0])
		if visible(got.Body) != c[1] || len(got.Changes) == 0 {
			t.Errorf("%q\n got %q, reporting %q\nwant %q", c[0], visible(got.Body), got.Changes, c[1])
		}
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	for _, body := range []string{
		"Mail ann@example.com about actions/checkout@v4, a high-5 and the colour #1a2b3c.",
		"# Heading\n\n1 < 2 &amp; a<br>b <https://example.com/a>",
		"Use `@Override`, ``a ` #2`` and [`List<T>`](https://example.com) or `a || b`.",
		"```java\n@Override // #2 <T> &#64;\n\n    ```\n```",
		"1. Run:\n   ~~~sh\n   npm i @scope/pkg\n   ~~~\n2. Done",
		"<details>\n<summary>Log</summary>\n\n```\n#2 0x1\n```\n\n</details>",
		"It binds to localhost, in 127.0.0.0/8; x//0 fails at https://localhost.example.com/.",
		"This fixes the crash in https://github.com/o/r/issues/9",
	} {
		if got := prepare(t, "t", body); got.Body != body || len(got.Changes) > 0 {
			t.Errorf("%q became %q, reporting %q", body, visible(got.Body), got.Changes)
		}
	}
}

func TestTitleIsNotMarkdown(t *testing.T) {
	got := prepare(t, "Fix `#2` for\n`@ann` in List<T>, #1", "")
	if want := "Fix `#·2` for `@·ann` in List<T>, #57"; visible(got.Title) != want {
		t.Errorf("got %q, want %q", visible(got.Title), want)
	}
	if want := []string{"unlinked #2", "muted @ann", "changed #1 to #57"}; !slices.Equal(got.Changes, want) {
		t.Errorf("changes are %q, want %q", got.Changes, want)
	}
}

func TestLongTitleContinuesInTheBody(t *testing.T) {
	exact := strings.Repeat("é", maxTitle)
	if got := prepare(t, exact, "body"); got.Title != exact || got.Body != "body" {
		t.Errorf("a title at the limit became %+v", got)
	}
	title := strings.Repeat("word @ann ", 40) + "end"
	got := prepare(t, title, "body")
	joined := strings.NewReplacer("……", " ", gap, "").Replace(got.Title + got.Body)
	if utf8.RuneCountInString(got.Title) > maxTitle || joined != title+"\n\nbody" {
		t.Errorf("got %+v", got)
	}
}

func TestBodyLimitCountsCharactersAndTheFooter(t *testing.T) {
	body := strings.Repeat("é", maxBody-3)
	if _, err := Prepare("t", body, Options{Footer: "x"}); err != nil {
		t.Errorf("a body at the limit: %v", err)
	}
	_, err := Prepare("t", body, Options{Footer: "xy"})
	if err == nil {
		t.Fatal("a body over the limit was accepted")
	}
	if got := problem.From(err); !strings.Contains(got.Cause, "65537") || !strings.Contains(got.Cause, "65536") || got.Remedy == "" {
		t.Errorf("got %+v", got)
	}
}

func TestEmptyTitleIsRefused(t *testing.T) {
	if _, err := Prepare(" \n", "body", options); err == nil {
		t.Error("no error")
	}
}

func TestSlug(t *testing.T) {
	for title, want := range map[string]string{
		"Fix: the Café's ../refs.lock": "fix-the-cafe-s-refs-lock",
		"修复":                           "change",
		strings.Repeat("word ", 20):    "word-word-word-word-word-word-word-word",
		strings.Repeat("a", 99):        strings.Repeat("a", maxSlug),
	} {
		if got := Slug(title); got != want {
			t.Errorf("Slug(%q) = %q, want %q", title, got, want)
		}
	}
}

func TestAnIssueOfAnotherRepositoryIsNamedInFull(t *testing.T) {
	got, err := Prepare("Title", "Fixes #1, fixes #2", Options{Promoted: map[int64]int64{1: 57, 2: 9}, Elsewhere: map[int64]string{2: "o/tracker"}})
	if err != nil || got.Body != "Fixes #57, fixes o/tracker#9" {
		t.Errorf("the body is %q, %v", got.Body, err)
	}
}

package egress

import (
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// asRegexp matches what a rule does. Bytes are written as characters, because a pattern need not be UTF-8.
func asRegexp(pattern string) *regexp.Regexp {
	pattern, toEnd := strings.CutSuffix(pattern, "$")
	expr := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(latin1(pattern)), `\*`, ".*")
	if toEnd {
		expr += "$"
	}
	return regexp.MustCompile(expr)
}

func latin1(text string) string {
	runes := make([]rune, len(text))
	for i := range len(text) {
		runes[i] = rune(text[i])
	}
	return string(runes)
}

// FuzzRobots compares the rules of a robots.txt with regular expressions.
func FuzzRobots(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /a*b$ # c\r\nAllow: /%61b\n", "/ab")
	f.Add("\ufeffuser-agent: x\nuser-agent: Forge-Sandbox\ndisallow: /*.c\nuser-agent: *\nallow: /\n", "/a/b.c")
	f.Fuzz(func(t *testing.T, text, path string) {
		path = "/" + strings.TrimLeft(path, "/")
		rules := parseRobots(text)
		size, allowed, refused := 0, 0, 0
		for _, rule := range rules {
			size += len(rule.pattern)
			want := asRegexp(rule.pattern).MatchString(latin1(path))
			switch {
			case rule.matches(path) != want:
				t.Fatalf("%q on %q: want %t", rule.pattern, path, want)
			case want && rule.allows:
				allowed = max(allowed, len(rule.pattern))
			case want:
				refused = max(refused, len(rule.pattern))
			}
		}
		if size > len(text) {
			t.Fatalf("the rules take %d bytes", size)
		}
		if want := allowed >= refused || path == "/robots.txt"; rules.allow(&url.URL{Path: path}) != want {
			t.Fatalf("%+v on %q: want %t", rules, path, want)
		}
	})
}

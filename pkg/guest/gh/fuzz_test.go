package gh

import (
	"slices"
	"strings"
	"testing"
	"unicode"
)

// FuzzArguments checks that a command line is split without loss, that what it names is well formed,
// and that it can be quoted back safely.
func FuzzArguments(f *testing.F) {
	f.Add("-R\x00git@a.example:o/r.git\x00pr\x00--repo=o/r\x00view\x00#12\x00https://a.example/o/r/pull/3/files")
	f.Add("pr\x00list\x00-S\x00is:merged label:\"a b\" \"c d in:title -e\x00\x1b[2J\u202e")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, "\x00")
		words, rest := splitCommand(args)
		if got := slices.Sorted(slices.Values(slices.Concat(words, rest))); !slices.Equal(got, slices.Sorted(slices.Values(args))) {
			t.Fatalf("split into %q and %q", words, rest)
		}
		for _, arg := range args {
			named, err := parseSelector(arg)
			isNumber := named.number > 0 && named.branch == ""
			if err == nil && !isNumber && named != (selector{branch: arg}) {
				t.Fatalf("%q names %+v", arg, named)
			}
			name, err := parseRepository(arg)
			if slashes := strings.Count(name, "/"); err == nil && (slashes < 1 || slashes > 2 || strings.Contains("/"+name+"/", "//")) {
				t.Fatalf("%q names the repository %q", arg, name)
			}
			search := filter{state: all}
			if search.search(arg) == nil && !slices.Contains([]string{all, opened, closed, merged}, search.state) {
				t.Fatalf("%q searches for %+v", arg, search)
			}
			if shown := oneLine(arg); strings.ContainsFunc(shown, unicode.IsControl) || inert(shown) != shown {
				t.Fatalf("%q is shown as %q", arg, shown)
			}
		}
	})
}

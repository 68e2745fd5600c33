package registry

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestModulesOfGoSumFiles(t *testing.T) {
	const sums = "\ufeffb.test/m v1.0.0 h1:a=\r\nb.test/m v1.0.0/go.mod h1:b=\r\n\r\n<<<<<<< HEAD\n\ufeffa.test/m/v2 v2.0.0 h1:c="
	if got := Modules(sums); !slices.Equal(got, []string{"a.test/m/v2", "b.test/m"}) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAKnownPathOrACodeHostNeedsNoGrant(t *testing.T) {
	host := rapid.SampledFrom([]string{"github.com", "a.test", "b.a.test", "github.com.a.test"})
	path := rapid.Custom(func(t *rapid.T) string {
		return host.Draw(t, "host") + rapid.StringMatching(`(/[ab]){0,3}`).Draw(t, "folders")
	})
	rapid.Check(t, func(t *rapid.T) {
		known, asked := rapid.SliceOf(path).Draw(t, "known"), path.Draw(t, "asked")
		origin, _ := unknownOrigin(Modules(strings.Join(append(known, ""), " v1.0.0 h1:a=\n")), asked)
		if want := slices.Contains(known, asked) || strings.HasPrefix(asked+"/", "github.com/"); want != (origin == "") {
			t.Fatalf("the origin is %q", origin)
		}
	})
}

// FuzzModules reads a repository's go.sum.
func FuzzModules(f *testing.F) {
	f.Add("a.test/m v1.0.0 h1:a=\n")
	f.Fuzz(func(t *testing.T, sums string) {
		known := Modules(sums)
		for _, path := range known {
			if origin, _ := unknownOrigin(known, path); origin != "" || strings.ContainsAny(path, " *?\n") {
				t.Fatalf("%q has the origin %q", path, origin)
			}
		}
	})
}

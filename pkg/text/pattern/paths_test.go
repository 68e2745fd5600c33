package pattern

import (
	"path"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(50)
	m.Run()
}

func TestAPatternMatchesTheEndOfAPath(t *testing.T) {
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "a.txt", "ab.txt"}), 1, 4)
	globs := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "a.txt", "*", "*.txt", "a*", "?", "[ab]"}), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			name, pattern := parts.Draw(t, "path"), globs.Draw(t, "pattern")
			want, _ := path.Match(path.Join(pattern...), path.Join(name[max(0, len(name)-len(pattern)):]...))
			if got := PathEnds([]string{path.Join(pattern...)})(path.Join(name...)); got != want {
				t.Fatalf("that %q matches %q is %t", pattern, name, got)
			}
		}
	})
}

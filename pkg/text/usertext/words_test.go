package usertext

import "testing"

func TestCountGivesThePlural(t *testing.T) {
	for _, c := range []struct {
		n          int
		noun, want string
	}{{0, "byte", "0 bytes"}, {1, "byte", "1 byte"}, {2, "pull request", "2 pull requests"}, {1, "branch", "1 branch"}, {2, "branch", "2 branches"}} {
		if got := Count(c.n, c.noun); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	for size, want := range []string{"…", "a…", "a…", "aé…", "aéb", "aéb"} {
		if got := Clip("aéb", size); got != want {
			t.Errorf("at %d bytes: got %q, want %q", size, got, want)
		}
	}
}

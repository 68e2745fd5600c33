package identity

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzAddress checks that a remote has one spelling, whatever its protocol, login and port.
func FuzzAddress(f *testing.F) {
	f.Add("git:p@ss", "Example.com", "owner/name")
	f.Add("", "a", "b.git/c")
	f.Add("file:///", "[::1]", "//a\n")
	isHost := regexp.MustCompile(`^[\w.-]+$`).MatchString
	isPath := regexp.MustCompile(`^[^/\n][^\n]*\w$`).MatchString
	f.Fuzz(func(t *testing.T, login, host, path string) {
		if got := plainAddress(login + host + path); strings.HasSuffix(got, "/") {
			t.Fatalf("got %q", got)
		}
		want := strings.ToLower(host + "/" + path)
		if strings.Contains(login, "/") || !isHost(host) || !isPath(path) || strings.HasSuffix(want, ".git") {
			return
		}
		for _, address := range []string{
			"https://" + login + "@" + host + "/" + path,
			"ssh://git@" + host + ":22/" + path + ".git/",
			"git@" + host + ":" + path + ".git",
			host + ":/" + path,
		} {
			if got := plainAddress(address); got != want {
				t.Fatalf("%q gave %q, want %q", address, got, want)
			}
		}
	})
}

package github

import (
	"net/url"
	"path"
	"testing"
)

// FuzzURLs checks that the URL of a remote, an issue or a PR gives only names that are safe in a path of the API.
// It leaves out ssh, whose host names are resolved by another program.
func FuzzURLs(f *testing.F) {
	f.Add("user:pass%word@WWW.github.com:443/o/r.git/")
	f.Add("github.com/o/r/issues/12#comment")
	f.Add("github.com.example/o/../issues/1")
	f.Add("github.com/o/r/pull/12/files?w=1#r3")
	f.Fuzz(func(t *testing.T, rest string) {
		check := func(repo Repo) {
			name := "/" + repo.FullName()
			isPlain := path.Clean(name) == name && url.PathEscape(repo.Owner+repo.Name) == repo.Owner+repo.Name
			if !isPlain || githubHost(repo.Host) == "" {
				t.Fatalf("got %#v", repo)
			}
			if again, ok := parseURL("https://" + repo.Host + name + ".git"); !ok || !again.Is(repo) {
				t.Fatalf("%#v is read again as %#v", repo, again)
			}
		}
		address := "https://" + rest
		if repo, ok := parseURL(address); ok {
			check(repo)
		}
		for _, parse := range []func(string) (Repo, int64, error){ParseIssueURL, ParsePullURL} {
			if repo, number, err := parse(address); err == nil {
				check(repo)
				if number < 1 {
					t.Fatalf("the number is %d", number)
				}
			}
		}
		if parsed, err := url.Parse(redact(address)); err == nil && parsed.User != nil {
			t.Fatalf("a login is left in %q", redact(address))
		}
	})
}

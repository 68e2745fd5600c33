package grant

import (
	"net/url"
	"slices"
	"strings"
	"testing"
)

// FuzzTargets checks that a host has one spelling: in a request, in the URL that is sent on, and in a grant.
func FuzzTargets(f *testing.F) {
	for _, seed := range []string{
		"Example.COM.:443", "[::ffff:10.0.0.1]:80", "bücher.example:8080", "localhost:3000", "0x7f.1:80", "read:80",
		"https://user@a.example:443/b%2fc?d", "http://[2001:db8::1]/", "packages, read:*.a.example b.example:22",
		"\x83:8",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if target, err := ParseTarget(text); err == nil {
			checkTarget(t, target)
		}
		if address, err := url.Parse(text); err == nil {
			checkURL(t, address)
		}
		if grants, err := ParseList(text); err == nil {
			if again, err := ParseList(Join(grants)); err != nil || !slices.Equal(again, grants) {
				t.Fatalf("%#v is stored as %q, and read as %#v, %v", grants, Join(grants), again, err)
			}
		}
	})
}

func checkTarget(t *testing.T, target Target) {
	t.Helper()
	if target.Port == 0 || len(target.Host) > maxHost ||
		strings.Trim(target.Host, "abcdefghijklmnopqrstuvwxyz0123456789._-:") != "" {
		t.Fatalf("the target is %#v", target)
	}
	if again, err := ParseTarget(target.String()); err != nil || again != target {
		t.Fatalf("%v is read again as %v, %v", target, again, err)
	}
	// The user is asked about this text, and their answer is stored as it.
	for _, kind := range []Kind{Read, Tunnel} {
		asked := For(kind, target)
		granted, err := ParseList(asked.String())
		if err != nil || !slices.Equal(granted, []Grant{asked}) || !asked.Covers(target) || asked.IsWildcard() {
			t.Fatalf("for %v, the user is asked about %v, which grants %v, %v", target, asked, granted, err)
		}
	}
}

func checkURL(t *testing.T, address *url.URL) {
	t.Helper()
	target, err := TargetOf(address)
	if err != nil {
		return
	}
	checkTarget(t, target)
	sent, err := url.Parse(target.URL(address).String())
	if err != nil {
		t.Fatal(err)
	}
	if reached, err := TargetOf(sent); err != nil || reached != target || sent.User != nil || sent.Path != address.Path {
		t.Fatalf("checked %v, and would ask for %v, %v", target, sent, err)
	}
}

package cli

import "testing"

func TestOnlyAnOlderSafariCannotOpenANameBelowLocalhost(t *testing.T) {
	for _, test := range []struct {
		system, release, link string
		want                  bool
	}{
		{"darwin", "24.6.0", "http://forge.localhost:7438/a", true},
		{"darwin", "25.0.0", "http://forge.localhost:7438/a", false},
		{"darwin", "24.6.0", "http://127.0.0.1:7438/a.localhost", false},
		{"linux", "6.1.0", "http://forge.localhost:7438/a", false},
	} {
		if safariCannotOpen(test.system, test.release, test.link) != test.want {
			t.Errorf("%+v does not hold", test)
		}
	}
}

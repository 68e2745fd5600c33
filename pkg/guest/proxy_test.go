//go:build linux

package guest

import (
	"errors"
	"os"
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
)

func TestAKeptWorkspaceLearnsOfANewServiceAndKeepsItsOwnSettings(t *testing.T) {
	const mavenrc = guestapi.Home + "/.mavenrc"
	root := t.TempDir()
	err := errors.Join(
		writeToolSettings(root, guestapi.NoProxy()),
		replaceFile(root+mavenrc, "the agent's"),
		writeToolSettings(root, guestapi.NoProxy("search")),
	)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{toolSettings + "/.curlrc": ",search\n", toolSettings + "/wgetrc": ",search\n", mavenrc: "the agent's"} {
		if got, err := os.ReadFile(root + path); !strings.HasSuffix(string(got), want) {
			t.Errorf("%s does not end in %q: %q, %v", path, want, got, err)
		}
	}
}

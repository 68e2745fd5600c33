package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindPaths(t *testing.T) {
	for _, c := range []struct {
		name, forgeHome, xdg string
		want                 Paths
	}{
		{"home alone", "", "", Paths{"/ann/.config/forge", "/ann/.local/state/forge"}},
		{"XDG", "", "/xdg", Paths{"/xdg/forge", "/xdg/forge"}},
		{"a relative XDG folder, which could lie in a repository", "", "xdg", Paths{"/ann/.config/forge", "/ann/.local/state/forge"}},
		{"FORGE_HOME", "/own/", "/xdg", Paths{"/own", "/own"}},
	} {
		t.Setenv("HOME", "/ann")
		t.Setenv("FORGE_HOME", c.forgeHome)
		t.Setenv("XDG_CONFIG_HOME", c.xdg)
		t.Setenv("XDG_STATE_HOME", c.xdg)
		if got, err := FindPaths(); got != c.want || err != nil {
			t.Errorf("%s: got %v, %v", c.name, got, err)
		}
	}
}

func TestADeepHomeGetsAShortSocketOfItsOwn(t *testing.T) {
	deep := "/" + strings.Repeat("x", 200)
	a, b := Paths{State: deep + "a"}.Socket(), Paths{State: deep + "b"}.Socket()
	if len(a) > maxSocketPath || a == b {
		t.Errorf("got %s and %s", a, b)
	}
}

func TestCreateNeedsAPrivateSocketFolder(t *testing.T) {
	// A short relative name keeps the socket in the test's own folder, however deep that lies.
	t.Chdir(t.TempDir())
	paths := Paths{State: "state"}
	for range 2 {
		if err := paths.Create(); err != nil {
			t.Fatal(err)
		}
	}
	dir := filepath.Dir(paths.Socket())
	if err := os.Chmod(dir, 0o750); err != nil {
		t.Fatal(err)
	}
	if err := paths.Create(); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("an open folder gave %v", err)
	}
	if err := os.Remove(dir); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(".", dir); err != nil {
		t.Fatal(err)
	}
	if err := paths.Create(); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("a link gave %v", err)
	}
}

package workspace_test

import (
	"testing"

	"forge/pkg/workstation/workspace"
)

func TestFreeName(t *testing.T) {
	tips := map[string]string{"taken": "1", "taken-2": "2", "a/b": "1", "folder/inner": "1"}
	for _, c := range []struct{ name, reusable, want string }{
		{"new", "", "new"},
		{"a/bc", "", "a/bc"},
		{"taken", "", "taken-3"},
		{"taken", "2", "taken-2"},
		{"taken/below", "1", "taken-below"},
		{"a/b/c", "", "a-b-c"},
		{"folder", "1", "folder-2"},
	} {
		if got := workspace.FreeName(c.name, tips, c.reusable); got != c.want {
			t.Errorf("%s, reusing %q: got %s, want %s", c.name, c.reusable, got, c.want)
		}
	}
}

package toolchain

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(300)
	m.Run()
}

type files = map[string]string

func tree(t testing.TB, content files) string {
	t.Helper()
	root := t.TempDir()
	testenv.WriteTree(t, root, content)
	return root
}

// committed reads files as if they were a commit's.
func committed(t testing.TB, start string, content files) *Project {
	t.Helper()
	paths := strings.Join(slices.Sorted(maps.Keys(content)), "\x00")
	project, err := readListed(tree(t, content), start, paths, paths)
	if err != nil {
		t.Fatal(err)
	}
	return project
}

// told is all that the user reads of a choice.
func told(project *Project) string {
	choice, err := project.Choose(nil)
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(append([]string{choice.Summary}, choice.Notices...), "\n")
}

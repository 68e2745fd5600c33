package compose

import (
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

func TestMain(m *testing.M) {
	testenv.Seed(300)
	m.Run()
}

type files = map[string]string

// writeWorktree writes files, of which git tracks those that have no "untracked" in their content.
func writeWorktree(t testing.TB, content files) *tracked {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	top := filepath.Join(parent, "repo")
	testenv.WriteTree(t, top, content)
	isUntracked := func(file string) bool { return strings.Contains(content[file], "untracked") }
	answer := func(args ...string) (string, error) {
		if file, isBlob := strings.CutPrefix(args[len(args)-1], "HEAD:"); isBlob {
			return content[file], nil
		}
		return "file\x00filter\x00unspecified\x00", nil
	}
	return &tracked{top: top, paths: slices.DeleteFunc(slices.Sorted(maps.Keys(content)), isUntracked), git: answer, isSecret: nothingIsSecret}
}

func nothingIsSecret(string) bool { return false }

func mustRead(t testing.TB, content files, variables ...string) *Project {
	t.Helper()
	project, err := read(writeWorktree(t, content), "compose.yaml", variables)
	if err != nil {
		t.Fatal(err)
	}
	return project
}

// db is a file with one service, which has these keys in YAML's flow style.
func db(keys string) files {
	return files{"compose.yaml": "services:\n  db: {image: pg, " + keys + "}\n"}
}

// chosen returns the last of what choosing a service starts, which is that one, and what it does not get.
func chosen(t testing.TB, project *Project, name string) (model.Service, string) {
	t.Helper()
	services, err := project.Choose(name)
	if err != nil {
		t.Fatal(err)
	}
	return services[len(services)-1], strings.Join(project.LeftOutOf(name, services), "; ")
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

// refuses expects an error with a next step, which has these parts.
func refuses(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", parts)
	}
	told := problem.From(err)
	for _, part := range parts {
		if told.Remedy == "" || !strings.Contains(told.Cause+" "+told.Remedy, part) {
			t.Errorf("%q / %q lacks %q or a remedy", told.Cause, told.Remedy, part)
		}
	}
}

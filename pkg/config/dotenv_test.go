package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/text/problem"
)

func TestAnyStoredCommandReadsBackTheSame(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.env")
	readsBack := func(t rapid.TB, command string) {
		if err := Store(path, "FORGE_CHECK", command); err != nil {
			t.Fatal(err)
		}
		if got, err := Load(nil, nil, path); err != nil || got.Check != strings.TrimSpace(command) || got.Warnings != nil {
			t.Fatalf("%q came back as %q, %q, %v", command, got.Check, got.Warnings, err)
		}
	}
	readsBack(t, `pytest -k 'not slow'`)
	readsBack(t, "make\nFORGE_PORT=bad")
	rapid.Check(t, func(t *rapid.T) {
		readsBack(t, rapid.StringMatching("['\"\\\\$`#={}(nA \t\r\né]{1,10}").Draw(t, "command"))
	})
}

func TestASettingsFileReadsAsInTheFirstRelease(t *testing.T) {
	for line, want := range map[string]string{
		`ANTHROPIC_API_KEY=ab$cd`:                 `ab$cd`,
		`ANTHROPIC_API_KEY="ab$cd"`:               `ab$cd`,
		`FORGE_CHECK=echo "a #b" # c`:             `echo "a #b"`,
		`FORGE_CHECK=go test -run 'A' $(go list)`: `go test -run 'A' $(go list)`,
		`FORGE_CHECK="sh -c 'echo $x'"`:           `sh -c 'echo $x'`,
		`FORGE_CHECK="awk '{print \$NF}'"`:        `awk '{print $NF}'`,
		`FORGE_CHECK="pytest -k \'a\' \d"`:        `pytest -k 'a' d`,
		`FORGE_CHECK='a\'b'`:                      `a\'b`,
		`FORGE_CHECK=a\'$x`:                       `a\'$x`,
		`FORGE_A="a" FORGE_B="b"`:                 `a|b`,
	} {
		entries, err := readLine(line, "a file")
		var values []string
		for _, entry := range entries {
			values = append(values, entry.Value)
		}
		if got := strings.Join(values, "|"); err != nil || got != want {
			t.Errorf("%s gave %q, %v", line, got, err)
		}
	}
}

func TestAnEnvFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const file = `# It's a comment
export HOST=db # the "first"
EMPTY=
  BLANK = # nothing
url="postgres://$HOST:5432/${HOST}"
COLOR=#fff
PRICE='$5 \n'
PATTERN="a\.b \"c\" \$d"
LINES="one
two\nthree"
WINDOWS=C:\new 5$
DEFAULTS=${PATH:-a b},${HOST:-c},${EMPTY:-d},${EMPTY-e},${HOME-}
`
	want := []string{
		"HOST=db", "EMPTY=", "BLANK=", "url=postgres://db:5432/db", "COLOR=#fff", `PRICE=$5 \n`,
		`PATTERN=a\.b "c" $d`, "LINES=one\ntwo\nthree", `WINDOWS=C:\new 5$`, "DEFAULTS=a b,db,d,,",
	}
	for _, saved := range []string{
		file, strings.TrimSpace(file), "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), strings.ReplaceAll(file, "\n", "\r"),
	} {
		if got, err := ParseEnvFile(".env", []byte(saved)); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestAnEnvFileTakesNothingFromTheUsersEnvironment(t *testing.T) {
	t.Setenv("PRIVATE", "value")
	for _, line := range []string{"PRIVATE", "A=$PRIVATE", `A="${B:-$PRIVATE}"`, "A=$(private)", `A="private`, "A=“private”"} {
		_, err := ParseEnvFile(".env", []byte("B='one\ntwo'\n"+line+"\n"))
		if err == nil || problem.From(err).Cause != "cannot read .env, line 3" {
			t.Errorf("%s gave %v", line, err)
		}
	}
}

func FuzzEnvFile(f *testing.F) {
	f.Add("A=1\nexport B=\"$A\\n\" # c\nC='x'")
	f.Fuzz(func(t *testing.T, text string) {
		variables, _ := ParseEnvFile(".env", []byte(text))
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			if again, rest, ok := cutAssignment(name+"="+quote(value), nil); !ok || rest != "" || strings.TrimSpace(again.value) != strings.TrimSpace(value) {
				t.Errorf("%q came back as %q", value, again.value)
			}
		}
	})
}

func TestListsOfVariablesAndPaths(t *testing.T) {
	for text, want := range map[string][]string{
		"A=1 B=2":                         {"A=1", "B=2"},
		"A=1,B=2, c=3":                    {"A=1", "B=2", "c=3"},
		"A,B":                             {"A", "B"},
		`RUST_LOG=info,app=debug T='a b'`: {"RUST_LOG=info,app=debug", "T=a b"},
		`A="it's,B=1"`:                    {"A=it's,B=1"},
		"None":                            nil,
	} {
		if got := mustLoad(t, nil, []string{"FORGE_ENV=" + text}).Variables; !slices.Equal(got, want) {
			t.Errorf("%s gave %q", text, got)
		}
	}
	if got := mustLoad(t, nil, []string{`FORGE_COPY=.env,a 'b, c'`}).Copies; !slices.Equal(got, []string{".env", "a", "b, c"}) {
		t.Errorf("got %q", got)
	}
}

func TestNoValueOfAVariableIsShown(t *testing.T) {
	shown := fmt.Sprint(mustLoad(t, nil, []string{"FORGE_ENV=A=private B"}).Entries)
	if strings.Contains(shown, "private") || !strings.Contains(shown, "A=(hidden) B") {
		t.Errorf("got %s", shown)
	}
	if _, err := Load(nil, []string{"FORGE_ENV=A='private"}); err == nil || strings.Contains(err.Error(), "private") {
		t.Errorf("got %v", err)
	}
}

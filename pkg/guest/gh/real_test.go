package gh

import (
	"cmp"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// realHelp returns what GitHub's own CLI says of a command. It has no login, and its only way out is a server that refuses.
func realHelp(t *testing.T, words ...string) string {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("E2E_GH"), "gh"))
	if err != nil {
		t.Fatalf("%v: run `make test`, or set E2E_GH to the path of gh %s or later", err, followedVersion)
	}
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	cmd := exec.CommandContext(t.Context(), program, append(words, "--help")...)
	cmd.Dir, cmd.Stderr = t.TempDir(), t.Output()
	cmd.Env = []string{"HOME=" + cmd.Dir, "GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=false", "DO_NOT_TRACK=1", "HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL}
	help, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(help)
}

func section(help, heading string) string {
	_, rest, _ := strings.Cut(help, "\n"+heading+"\n")
	text, _, _ := strings.Cut(rest, "\n\n")
	return text
}

type realFlag struct {
	short      string
	takesValue bool
	standard   string
}

func realFlags(help string) map[string]realFlag {
	flags := map[string]realFlag{}
	line := regexp.MustCompile(`(?m)^ +(?:-(\w), )?--([\w-]+)( \S+)?  .*?(?:\(default "?(\w+)"?\))?$`)
	for _, found := range line.FindAllStringSubmatch(section(help, "FLAGS")+"\n"+section(help, "INHERITED FLAGS"), -1) {
		flags[found[2]] = realFlag{found[1], found[3] != "", found[4]}
	}
	return flags
}

func declared(known command) *call {
	c := &call{command: known}
	c.declare()
	return c
}

func TestFlagsAndFieldsAreTheRealProgramsOwn(t *testing.T) {
	for _, known := range commands() {
		t.Run(known.name, func(t *testing.T) {
			help := realHelp(t, strings.Fields(known.name)...)
			theirs, ours := realFlags(help), declared(known).flags
			if !strings.Contains(section(help, "USAGE"), "gh "+known.name+" ") || len(theirs) < 2 {
				t.Fatalf("the real gh has no such command, or its help cannot be read:\n%s", help)
			}
			ours.VisitAll(func(flag *pflag.Flag) {
				their, exists := theirs[flag.Name]
				switch {
				case !exists || their.short != flag.Shorthand:
					t.Errorf("--%s (-%s) is no flag of the real gh, if that is %s or later: it has %+v", flag.Name, flag.Shorthand, followedVersion, their)
				case !flag.Hidden && (their.takesValue != (flag.NoOptDefVal == "") || (their.standard != "" && their.standard != flag.DefValue)):
					t.Errorf("--%s has another value or default in the real gh: %+v", flag.Name, their)
				}
			})
			for name, their := range theirs {
				checkWorksOrIsRefused(t, known, name, their)
			}
			fields := strings.Fields(strings.ReplaceAll(section(help, "JSON FIELDS"), ",", " "))
			if flag := ours.Lookup("json"); (flag != nil && len(flag.Annotations[fieldsNote]) > 0) != (len(fields) > 0) {
				t.Errorf("only one of the two has --json. The real fields are %q", fields)
			} else if flag != nil {
				for _, field := range flag.Annotations[fieldsNote] {
					if !slices.Contains(fields, field) && field != "attachments" {
						t.Errorf("the real gh has no JSON field %q", field)
					}
				}
			}
			for _, alias := range regexp.MustCompile(`gh (\w+ \w+)`).FindAllStringSubmatch(section(help, "ALIASES"), -1) {
				if found, _ := lookUp(strings.Fields(alias[1])); found.name != known.name {
					t.Errorf("gh %s leads to %q", alias[1], found.name)
				}
			}
		})
	}
}

func checkWorksOrIsRefused(t *testing.T, known command, name string, their realFlag) {
	t.Helper()
	forms := []string{"--" + name}
	if their.short != "" {
		forms = append(forms, "-"+their.short)
	}
	for _, form := range forms {
		c, args := declared(known), []string{form}
		if their.takesValue {
			args = append(args, "1")
		}
		err, flag := c.parse(args), c.flags.Lookup(name)
		switch {
		case name == "help":
			if !errors.Is(err, pflag.ErrHelp) {
				t.Errorf("%s gave %v", form, err)
			}
		case flag != nil && !flag.Hidden:
			if err != nil || !flag.Changed || !strings.Contains(c.help(), "--"+name) {
				t.Errorf("%s was not taken, or is not in the help: %v", form, err)
			}
		case err == nil || !strings.Contains(err.Error(), "--"+name):
			t.Errorf("%s is neither taken nor refused by name: %v", form, err)
		}
	}
}

func TestEveryOtherRealCommandIsRefused(t *testing.T) {
	for _, group := range []string{"pr", "issue", "repo", "auth"} {
		names := regexp.MustCompile(`(?m)^  ([\w-]+): `).FindAllStringSubmatch(realHelp(t, group), -1)
		if len(names) < 5 {
			t.Errorf("the commands of gh %s cannot be read", group)
		}
		for _, name := range names {
			if _, works := lookUp([]string{group, name[1]}); !works {
				wantMistake(t, "is not available here. ", group, name[1], "1")
			}
		}
	}
}

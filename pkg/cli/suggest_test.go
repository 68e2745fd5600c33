package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAnUnknownCommandPointsToTheRightOne(t *testing.T) {
	r := newRig(t)
	for line, advice := range map[string]string{
		"merge 1": "forge promote N", "ps": "forge status", "ls": "forge list", "push": "forge promote N",
		"kill calm": "forge stop", "rm calm": "forge prune", "pull": "forge checkout", "approve 1": "--approve",
		"ps -a": "forge status", "exec -it calm sh": "forge shell", "pr create --title x": "forge review N",
		"lsit": "did you mean list?", "STATUS": "did you mean status?", "stat": "did you mean status?",
		"chekcout 1": "did you mean checkout?", "promte": "did you mean promote?", "log": "did you mean logs?",
		"issue craete -t x": "did you mean create?", "issue close 1": "did you mean forge close?",
		"issue view 1": "forge review N", "issue edit 1": "See `forge issue --help`.",
		"fix it": "a task follows -p", "test": "a task follows -p", "do": "a task follows -p", "a": "a task follows -p",
		"add": "a task follows -p", "run ps": "a task follows -p", "--everything": "unknown flag",
	} {
		r.forge(exitUsage, line).says(advice)
	}
}

func TestAdviceNamesRealCommandsAndHidesNone(t *testing.T) {
	root := Commands()
	for _, other := range otherTools {
		for word := range strings.FieldsSeq(other.words) {
			if cmd, _, _ := root.Find([]string{word}); cmd != root {
				t.Errorf("%s is a command", word)
			}
		}
		for _, named := range regexp.MustCompile("`forge ([a-z]+)").FindAllStringSubmatch(other.advice, -1) {
			if cmd, _, _ := root.Find(named[1:]); cmd == root {
				t.Errorf("%s is no command", named[1])
			}
		}
	}
}

func TestOneSlipAlwaysFindsItsCommand(t *testing.T) {
	var names []string
	for _, cmd := range Commands().Commands() {
		names = append(names, cmd.Name())
	}
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom(names).Draw(t, "name")
		i, letter := rapid.IntRange(0, len(name)-2).Draw(t, "at"), rapid.StringMatching("[a-z]").Draw(t, "letter")
		slip := rapid.SampledFrom([]string{
			name[i+1:], letter + name[i:], letter + name[i+1:], name[i+1:i+2] + name[i:i+1] + name[i+2:],
		}).Draw(t, "slip")
		typed := name[:i] + slip
		if near := nearest(typed, names); !slices.Contains(near, name) && !slices.Contains(names, typed) {
			t.Fatalf("%s gives %v, and not %s", typed, near, name)
		}
	})
}

package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"forge/pkg/cli"
)

var (
	quoted  = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	comment = regexp.MustCompile(`(^|\s)#.*`)
	// invocation finds forge where a shell expects a program, and captures its arguments.
	invocation  = regexp.MustCompile(`(?:^|[;&|(])\s*(?:\w+=\S*\s+)*forge( [^;&|)<>]*|$)`)
	placeholder = regexp.MustCompile(`^[A-Z…]+$`)
)

// shellLines returns what a reader might type: code in the text, shell blocks, and the prompts of transcripts.
func (p page) shellLines() []string {
	lines := slices.Concat(p.spans, p.blocks["sh"])
	for _, line := range slices.Concat(p.blocks[""], p.blocks["console"]) {
		if typed, ok := strings.CutPrefix(line, "$ "); ok {
			lines = append(lines, typed)
		}
	}
	return lines
}

// checkLine returns how many times a line runs forge, and the first command or flag there that does not exist.
func checkLine(root *cobra.Command, line string) (int, error) {
	line = comment.ReplaceAllString(quoted.ReplaceAllString(line, "TEXT"), "")
	found := invocation.FindAllStringSubmatch(strings.NewReplacer("[", "", "]", "").Replace(line), -1)
	for _, match := range found {
		if err := checkArguments(root, strings.Fields(match[1])); err != nil {
			return len(found), err
		}
	}
	return len(found), nil
}

func checkArguments(cmd *cobra.Command, words []string) error {
	for i := 0; i < len(words) && words[i] != "--"; i++ {
		switch word := words[i]; {
		case strings.HasPrefix(word, "-") && word != "-":
			name, _, hasValue := strings.Cut(word, "=")
			flag := flagOf(cmd, name)
			if flag == nil {
				return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), name)
			}
			if !hasValue && flag.NoOptDefVal == "" {
				i++
			}
		case cmd.HasSubCommands() && !placeholder.MatchString(word):
			at := slices.IndexFunc(cmd.Commands(), func(sub *cobra.Command) bool { return sub.Name() == word || sub.HasAlias(word) })
			if at < 0 {
				return fmt.Errorf("%s has no command %s", cmd.CommandPath(), word)
			}
			cmd = cmd.Commands()[at]
		}
	}
	return nil
}

func flagOf(cmd *cobra.Command, spelling string) *pflag.Flag {
	// The first also merges in the flags that the command inherits.
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if len(spelling) == len("-p") {
		return cmd.Flags().ShorthandLookup(spelling[1:])
	}
	return cmd.Flags().Lookup(strings.TrimPrefix(spelling, "--"))
}

func commands() *cobra.Command {
	root := cli.Commands()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	return root
}

func TestEveryCommandLineNamesWhatExists(t *testing.T) {
	root, total := commands(), 0
	for _, p := range readPages(t) {
		for _, line := range p.shellLines() {
			count, err := checkLine(root, line)
			if total += count; err != nil {
				t.Errorf("%s has `%s`, but %v", p.name, line, err)
			}
		}
	}
	if total == 0 {
		t.Error("no command line was found")
	}
}

func TestAWrongCommandLineIsNoticed(t *testing.T) {
	root := commands()
	for line, want := range map[string]string{
		`forge -p "a --task" --agent shell -- ls --all # --no`: "<nil>",
		"forge status [--all] --repo=. | sort --unique":        "<nil>",
		"kubectl -n forge create":                              "<nil>",
		"forge approve 1":                                      "forge has no command approve",
		"cd x && A=b forge config get KEY":                     "forge config has no command get",
		"forge down; forge promote 1 [--force]":                "forge promote has no flag --force",
		"forge --allow npm -z":                                 "forge has no flag -z",
	} {
		if _, err := checkLine(root, line); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// otherTools has the words of git, gh and docker that people try here, with what does that in forge.
var otherTools = []struct{ words, advice string }{
	{"ps sessions jobs top", "`forge status` lists the sessions"},
	{"ls", "`forge list` shows the PRs and issues, and `forge status` the sessions"},
	{"prs issues", "`forge list` shows the PRs and issues"},
	{"pr", "a PR is shown by `forge list`, `forge review N` and `forge diff N`, and `forge promote N` sends it to GitHub"},
	{"show view", "`forge review N` shows a PR or an issue"},
	{"merge", "`forge promote N` sends a PR to GitHub, and `forge checkout N` makes a branch for you to merge"},
	{"push publish submit", "`forge promote N` sends a PR to GitHub"},
	{"pull fetch clone switch apply", "`forge checkout` brings an agent's work into a branch of yours"},
	{"approve accept lgtm", "`forge review N --approve` approves what you were shown"},
	{"reject", "`forge review N --request-changes` asks for changes, and `forge close N` drops the PR"},
	{"comment", "`forge review N --comment -m TEXT` comments"},
	{"kill cancel abort quit exit", "`forge stop` ends a session, and keeps its work"},
	{"exec ssh sh bash", "`forge shell` runs a shell or a command in a session's sandbox"},
	{"rm remove delete clean gc", "`forge prune` removes old sessions, and `forge close N` closes a PR or an issue"},
	{"start up new init", "`forge` alone starts a session in this repository"},
	{"continue restart", "`forge resume` goes on with an ended session"},
	{"tail", "`forge logs -f` follows what a session does"},
	{"browse web", "`forge open` shows the forge in your browser"},
	{"version", "`forge --version` prints the version"},
}

// noCommand refuses any word before --, where a command should have stood. So a mistyped one starts no agent.
func noCommand(cmd *cobra.Command, args []string) error {
	before, _ := splitAtDash(cmd, args)
	if len(before) == 0 {
		return nil
	}
	return fmt.Errorf("unknown command %q; %s", before[0], suggest(cmd, strings.ToLower(before[0])))
}

// blameCommand explains `forge ps -a` by its command, which is the first fault, and not by its flag.
func blameCommand(cmd *cobra.Command, flagErr error) error {
	if !cmd.HasSubCommands() {
		return flagErr
	}
	return cmp.Or(noCommand(cmd, cmd.Flags().Args()), flagErr)
}

func suggest(cmd *cobra.Command, typed string) string {
	for _, other := range otherTools {
		if slices.Contains(strings.Fields(other.words), typed) && (!cmd.HasParent() || typed == "view") {
			return other.advice
		}
	}
	// `forge issue close` means `forge close`, so the top commands come second.
	for _, parent := range []*cobra.Command{cmd, cmd.Root()} {
		var names []string
		for _, sub := range parent.Commands() {
			if !sub.Hidden && sub != cmd {
				names = append(names, sub.Name())
			}
		}
		near := nearest(typed, names)
		if len(near) == 0 {
			continue
		}
		prefix := ""
		if parent != cmd {
			prefix = parent.Name() + " "
		}
		return "did you mean " + prefix + strings.Join(near, " or "+prefix) + "?"
	}
	if cmd.Flags().ShorthandLookup("p") != nil {
		return "a task follows -p, and the agent's arguments follow --"
	}
	return "nothing here is near it"
}

// nearest returns the names that typed is fewest slips away from: one, or two in a long word. Their start counts as one.
func nearest(typed string, names []string) (near []string) {
	const shortestStart, longWord = 3, 7
	fewest := 1
	if len(typed) >= longWord {
		fewest = 2
	}
	for _, name := range names {
		count := slips(typed, name)
		if len(typed) >= shortestStart && strings.HasPrefix(name, typed) {
			count = min(count, 1)
		}
		if count < fewest {
			near, fewest = nil, count
		}
		if count == fewest {
			near = append(near, name)
		}
	}
	return near
}

// slips counts the letters to add, drop, replace or swap with the next to turn a into b. It stops counting at 3.
func slips(a, b string) int {
	const most = 3
	for count := range most {
		if within(a, b, count) {
			return count
		}
	}
	return most
}

func within(a, b string, slips int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= slips
	}
	if slips == 0 {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return within(a[1:], b, slips-1) || within(a, b[1:], slips-1) || within(a[1:], b[1:], slips-1) ||
		(swapped && within(a[2:], b[2:], slips-1))
}

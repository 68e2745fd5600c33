package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const commandsHead = `# Commands

<!-- ` + "`make docs`" + ` writes this page from the commands' help in pkg/cli. -->

` + "`forge COMMAND --help` and `man forge-COMMAND`" + ` say the same as this page. [Scripting](scripting.md) has the exit codes and the JSON.

`

func commandsPage(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString(commandsHead + "| Command | Does |\n|---|---|\n")
	listed := inHelpOrder(root)
	for _, cmd := range listed {
		path := cmd.CommandPath()
		fmt.Fprintf(&page, "| [`%s`](#%s) | %s |\n", path, strings.ReplaceAll(path, " ", "-"), cell(cmd.Short))
	}
	page.WriteString("\nWith no command, `forge` is `forge run`. `forge --version` prints the version. Every command takes `--help`, and this:\n")
	writeFlags(&page, root.PersistentFlags())
	for _, cmd := range listed {
		writeCommand(&page, cmd)
	}
	return page.String()
}

// inHelpOrder lists the commands by group, each followed by its own. Those of no group are cobra's.
func inHelpOrder(root *cobra.Command) (listed []*cobra.Command) {
	for _, group := range append(slices.Clip(root.Groups()), &cobra.Group{}) {
		for _, cmd := range root.Commands() {
			if cmd.GroupID != group.ID || !cmd.IsAvailableCommand() {
				continue
			}
			if listed = append(listed, cmd); cmd.Runnable() {
				listed = append(listed, inHelpOrder(cmd)...)
			}
		}
	}
	return listed
}

func writeCommand(page *strings.Builder, cmd *cobra.Command) {
	use := cmd.UseLine()
	if !cmd.Runnable() {
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		use = cmd.CommandPath() + " " + strings.Join(names, "|")
	}
	text := cmp.Or(strings.TrimSpace(cmd.Long), cmd.Short+".")
	fmt.Fprintf(page, "\n## %s\n\n```text\n%s\n```\n\n%s\n", cmd.CommandPath(), use, prose(text))
	writeFlags(page, cmd.LocalNonPersistentFlags())
	if cmd.Example != "" {
		page.WriteString("\n```text" + strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n") + "\n```\n")
	}
}

func writeFlags(page *strings.Builder, flags *pflag.FlagSet) {
	head := "\n| Flag | Meaning |\n|---|---|\n"
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, meaning := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(value))
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "0", "[]"}, flag.DefValue) {
			meaning += " (default `" + flag.DefValue + "`)"
		}
		page.WriteString(head + "| `" + name + "` | " + cell(meaning) + " |\n")
		head = ""
	})
}

// codeOrFlag matches what is already code, in backticks or behind a tab, so that what it holds is left alone.
var codeOrFlag = regexp.MustCompile("(?m)^\t.+|`[^`]*`|\\B--[a-z][a-z-]*|\\bFORGE_[A-Z_]+|[*<\\[\\\\]")

// prose turns a terminal's text into Markdown that reads the same.
func prose(text string) string {
	return codeOrFlag.ReplaceAllStringFunc(text, func(match string) string {
		switch {
		case match[0] == '`' || match[0] == '\t':
			return match
		case len(match) == 1:
			return `\` + match
		}
		return "`" + match + "`"
	})
}

func cell(text string) string { return strings.ReplaceAll(prose(text), "|", `\|`) }

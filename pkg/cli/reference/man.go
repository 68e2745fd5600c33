package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"forge/pkg/config"
)

// writeManPages writes a page for each command. They bear the date of SOURCE_DATE_EPOCH, if that is set.
func writeManPages(root *cobra.Command, dir string) error {
	forMan(root)
	settings, _, err := root.Find([]string{"config"})
	if err != nil {
		return err
	}
	settings.Long += settingsSection()
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "forge", Manual: "forge manual"}, dir)
}

// forMan rewrites the help as Markdown, which is how cobra/doc reads it.
func forMan(cmd *cobra.Command) {
	cmd.DisableAutoGenTag, cmd.Long = true, prose(cmp.Or(cmd.Long, cmd.Short+"."))
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		flag.Usage = prose(usage)
	})
	for _, sub := range cmd.Commands() {
		forMan(sub)
	}
}

func settingsSection() string {
	var section strings.Builder
	section.WriteString("\n\n# SETTINGS\n")
	for _, setting := range config.Describe() {
		fmt.Fprintf(&section, "**%s**\n: %s.", strings.Join(setting.Names, "**, else **"), prose(setting.Meaning))
		if fallback := cmp.Or(setting.Default, setting.Unset); fallback != "" {
			fmt.Fprintf(&section, " Default: %s.", fallback)
		}
		section.WriteString("\n\n")
	}
	return section.String()
}

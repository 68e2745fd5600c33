package main

import (
	"fmt"
	"strings"

	"forge/pkg/config"
)

const (
	tableBegins = "<!-- `make docs` writes this table from pkg/config. -->\n"
	tableEnds   = "<!-- End of the table. -->\n"
)

// withSettings replaces the page's table of settings, and leaves the rest as its author wrote it.
func withSettings(page string) (string, error) {
	before, rest, _ := strings.Cut(page, tableBegins)
	_, after, found := strings.Cut(rest, tableEnds)
	if !found {
		return "", fmt.Errorf("docs/configuration.md must mark its table with these lines:\n%s%s", tableBegins, tableEnds)
	}
	var table strings.Builder
	table.WriteString("\n| Key | Default | Meaning |\n|---|---|---|\n")
	for _, setting := range config.Describe() {
		fallback, meaning := cell(setting.Unset), cell(setting.Meaning)+"."
		if setting.Default != "" {
			fallback = "`" + setting.Default + "`"
		}
		if setting.Page != "" {
			file, _, _ := strings.Cut(setting.Page, "#")
			meaning += fmt.Sprintf(" See [%s](%s).", file, setting.Page)
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s |\n", strings.Join(setting.Names, "`, else `"), fallback, meaning)
	}
	return before + tableBegins + table.String() + "\n" + tableEnds + after, nil
}

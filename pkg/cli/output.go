package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"forge/pkg/text/ui"
)

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

// printJSON prints an array, even of nothing.
func printJSON[T any](console *ui.Console, values []T) error {
	encoded, err := json.MarshalIndent(append([]T{}, values...), "", "  ")
	if err != nil {
		return err
	}
	return printEncoded(console, encoded)
}

// printEncoded prints JSON, and spells out every character in it that a terminal could act on.
func printEncoded(console *ui.Console, encoded []byte) error {
	var out strings.Builder
	for _, r := range string(encoded) {
		if r == '\n' || (!unicode.IsControl(r) && !ui.Invisible(r)) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return console.Print(out.String() + "\n")
}

// printTable prints aligned columns under the first row, whose cells are the headings.
func printTable(console *ui.Console, rows [][]string) error {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			if row[i] = ui.Line(cell); cell == "" {
				row[i] = "-"
			}
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
	return console.Print(out.String())
}

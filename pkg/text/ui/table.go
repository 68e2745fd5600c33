package ui

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table aligns columns under the first row, whose cells are the headings. Any text is safe in a cell.
func Table(rows [][]string) string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = Line(cmp.Or(cell, "-"))
		}
		_, _ = fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush()
	return out.String()
}

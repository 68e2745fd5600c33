package gh

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/docker/go-units"
	"golang.org/x/term"
)

// printer writes to one stream, and keeps its first failure.
type printer struct {
	w          io.Writer
	isTerminal bool
	failure    error
}

func newPrinter(w io.Writer) *printer {
	file, isFile := w.(*os.File)
	return &printer{w: w, isTerminal: isFile && term.IsTerminal(int(file.Fd()))} // #nosec G115 -- a descriptor is small
}

func (p *printer) raw(text string) {
	if p.failure == nil {
		_, p.failure = io.WriteString(p.w, text)
	}
}

// data is for what a program may read back, so a pipe gets it byte for byte.
func (p *printer) data(text string) {
	if p.isTerminal {
		text = inert(text)
	}
	p.raw(text)
}

// linef is for what a person or a model reads.
func (p *printer) linef(format string, args ...any) {
	p.raw(inert(fmt.Sprintf(format, args...)) + "\n")
}

func (p *printer) properties(lines [][2]string) {
	for _, line := range lines {
		p.linef("%s:\t%s", line[0], oneLine(line[1]))
	}
}

// table aligns its columns at a terminal, and elsewhere puts one tab between them.
func (p *printer) table(rows [][]string) {
	var text strings.Builder
	for _, row := range rows {
		text.WriteString(strings.Join(each(row, oneLine), "\t") + "\n")
	}
	if !p.isTerminal {
		p.raw(text.String())
		return
	}
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(columns, text.String())
	_ = columns.Flush()
	p.raw(aligned.String())
}

// inert spells out what could drive a terminal or reorder its text. The spelling is JSON's, so JSON stays valid.
func inert(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if (unicode.IsControl(r) && r != '\n' && r != '\t') || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// oneLine keeps a value from starting a line or a column of its own.
func oneLine(text string) string { return inert(strings.Join(strings.Fields(text), " ")) }

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ")
}

// inWords turns CHANGES_REQUESTED into "changes requested".
func inWords(state string) string { return strings.ToLower(strings.ReplaceAll(state, "_", " ")) }

func capital(words string) string {
	first := min(len(words), 1)
	return strings.ToUpper(words[:first]) + words[first:]
}

func timestamp(moment time.Time) string { return moment.UTC().Format(time.RFC3339) }

func ago(moment time.Time) string {
	return strings.ToLower(units.HumanDuration(time.Since(moment))) + " ago"
}

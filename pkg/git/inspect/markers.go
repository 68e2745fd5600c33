package inspect

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/git"
)

// markerSize is how long git's conflict markers are, unless an attribute asks for longer ones.
const markerSize = 7

// Markers warns about each file that gains a conflict marker from one commit to another.
func Markers(ctx context.Context, repo git.Runner, from, to string) (warnings []Warning, err error) {
	err = diffTrees(ctx, repo, from, to, func(diff *bufio.Reader) (err error) {
		warnings, err = MarkersInDiff(diff)
		return err
	}, "--patch", "--unified=0")
	return warnings, err
}

// MarkersInDiff is Markers for a unified diff of git's. A marker that has only moved is not new.
func MarkersInDiff(diff io.Reader) ([]Warning, error) {
	d := markerDiff{removed: map[string]int{}}
	atStart := true
	err := eachPiece(diff, func(piece []byte) error {
		if atStart && len(piece) > 0 {
			d.read(piece)
		}
		atStart = bytes.HasSuffix(piece, newline)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return d.warnings(), nil
}

// fence is a run of < or > that starts a line of a file. A row of = alone is none, since it also underlines headings.
type fence struct {
	path  string
	opens bool
	size  int
}

// marker is an added line that starts with a fence.
type marker struct {
	fence
	text string
	line int
}

// markerDiff gathers the markers of a diff, a line at a time.
type markerDiff struct {
	added   []marker
	removed map[string]int

	path string
	// line is the number of the next one in the new file.
	line   int
	inHunk bool
}

func (d *markerDiff) read(line []byte) {
	switch {
	case bytes.HasPrefix(line, []byte("diff ")):
		d.inHunk = false
	case bytes.HasPrefix(line, []byte("@@ ")):
		_, after, _ := strings.Cut(string(line), " +")
		d.line, _ = strconv.Atoi(after[:max(0, strings.IndexAny(after, ", "))])
		d.inHunk = true
	case !d.inHunk:
		if name, found := bytes.CutPrefix(line, []byte("+++ ")); found {
			d.path = newPath(string(name))
		}
	case line[0] == ' ':
		d.line++
	case line[0] == '-':
		if found, ok := d.marker(line[1:]); ok {
			d.removed[found.text]++
		}
	case line[0] == '+':
		if found, ok := d.marker(line[1:]); ok {
			d.added = append(d.added, found)
		}
		d.line++
	}
}

func newPath(name string) string {
	name = strings.TrimRight(name, "\t\n")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	return strings.TrimPrefix(name, "b/")
}

func (d *markerDiff) marker(line []byte) (marker, bool) {
	if len(line) < markerSize || (line[0] != '<' && line[0] != '>') {
		return marker{}, false
	}
	text := strings.TrimRight(string(line), " \r\n")
	label := strings.TrimLeft(text, text[:1])
	size := len(text) - len(label)
	found := marker{fence: fence{d.path, text[0] == '<', size}, text: text, line: d.line}
	return found, size >= markerSize && (label == "" || label[0] == ' ')
}

func (d *markerDiff) warnings() []Warning {
	added := slices.DeleteFunc(d.added, func(m marker) bool {
		d.removed[m.text]--
		return d.removed[m.text] >= 0
	})
	fences := map[fence]bool{}
	for _, m := range added {
		fences[m.fence] = true
	}
	var warnings []Warning
	warned := map[string]bool{}
	for _, m := range added {
		// What git writes by default counts alone. Any other row may be an ornament, and needs its counterpart.
		isUsual := m.size == markerSize && len(m.text) > markerSize
		if !warned[m.path] && (isUsual || fences[fence{m.path, !m.opens, m.size}]) {
			warned[m.path] = true
			warnings = append(warnings, Warning{Kind: Conflict, Path: m.path, Line: m.line, Detail: "conflict marker added"})
		}
	}
	return warnings
}

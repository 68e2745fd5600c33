package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf16"

	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

func noticeEach(console *ui.Console, notices []string) {
	for _, notice := range notices {
		console.Notice(notice)
	}
}

func reportError(console *ui.Console, err error) {
	failure := problem.From(err)
	console.Notice(strings.TrimSpace(failure.Cause + "\n" + failure.Remedy))
}

// paginate is Console.Page for a command that has files to remove, also when its reader is `head` and quits.
func paginate(console *ui.Console, write func(io.Writer) error) error {
	// Catching SIGPIPE makes a write to a closed pipe fail, where it would end this program.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGPIPE)
	defer signal.Stop(caught)
	err := console.Page(write)
	if errors.Is(err, syscall.EPIPE) {
		return exitWith(exitBrokenPipe)
	}
	return err
}

// printList prints objects as JSON, or else their table, or else a notice that there are none.
func printList[T any](console *ui.Console, asJSON bool, objects []T, rows [][]string, none string) error {
	switch {
	case asJSON:
		return printJSON(console, objects)
	case len(objects) == 0:
		console.Notice(none)
		return nil
	}
	return console.Print(ui.Table(rows))
}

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

package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"forge/pkg/text/problem"
	"forge/pkg/text/usertext"
)

var (
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
	// godotenv takes a comment after an empty value for the value, and cuts only at the last of two.
	unquotedComment = regexp.MustCompile(`^([^"'#]*)[\s\x{a0}]#.*`)
	// godotenv would put nothing in the place of a variable.
	expansion = regexp.MustCompile(`^[^'#]*\$`)
)

func readLines(path string) ([]string, error) {
	raw, err := os.ReadFile(path) // #nosec G304 -- the user's own settings
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	text, undecodable := usertext.Decode(raw)
	if err = cmp.Or(err, undecodable); err != nil {
		return nil, problem.Wrap(err, "cannot read the settings", "Make it a file that you can read, or remove it.")
	}
	lines := lineEnd.Split(text, -1)
	if last := len(lines) - 1; lines[last] == "" {
		lines = lines[:last]
	}
	return lines, nil
}

// readFile returns a file's entries, last line first, since a later line overrides an earlier one.
func readFile(path string) ([]Entry, error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for i, line := range lines {
		inLine, err := readLine(line, fmt.Sprintf("%s, line %d", path, i+1))
		if err != nil {
			return nil, err
		}
		entries = append(entries, inLine...)
	}
	slices.Reverse(entries)
	return entries, nil
}

// readLine takes one line at a time, so that an error can name the line without quoting a secret.
func readLine(line, source string) ([]Entry, error) {
	unreadable := func(remedy string) ([]Entry, error) { return nil, problem.New("cannot read "+source, remedy) }
	const plainly = "Write it as KEY=value, with any quotes closed on the same line."
	values, err := godotenv.Unmarshal(unquotedComment.ReplaceAllString(line, "$1"))
	if err != nil {
		return unreadable(plainly)
	}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(values)) {
		entry := Entry{Key: strings.ToUpper(name), Value: strings.TrimSpace(values[name]), Source: source}
		ours := strings.HasPrefix(entry.Key, "FORGE_") ||
			slices.Contains([]string{"OLLAMA_HOST", "ANTHROPIC_BASE_URL"}, entry.Key)
		switch {
		case len(strings.Fields(name)) != 1:
			return unreadable(plainly)
		case ours && expansion.MatchString(line):
			return unreadable("Write the value out, because variables are not expanded. For a literal $, use single quotes.")
		case ours && strings.IndexAny(entry.Value, "“”„‘’") == 0:
			return unreadable("Replace its curly quotes with straight ones.")
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

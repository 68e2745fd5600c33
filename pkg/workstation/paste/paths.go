package paste

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/text/pattern"
)

// maxFiles is the most paths that a paste can have.
const maxFiles = 32

var (
	// shellWord ends at ASCII space only. The name of a screenshot on macOS has a narrow space, which no terminal quotes.
	shellWord = pattern.Lazy(`(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])+|\S`)
	quoting   = pattern.Lazy(`'[^']*'|"(?:[^"\\]|\\.)*"|\\.`)
	inDouble  = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`")
	line      = pattern.Lazy(`\S(?:[^\r\n]*\S)?`)
)

// ReplacePaths gives replace each path of a text that has nothing but paths of things on this machine.
// Where that returns nothing, and in any other text, all stays as it is.
func ReplacePaths(text string, replace func(path string) string) string {
	// A file manager copies paths as they are, one to a line. A terminal quotes those that are dropped on it.
	for _, form := range []struct {
		word *regexp.Regexp
		read func(string) string
	}{{line(), pathOf}, {shellWord(), func(word string) string { return pathOf(unquote(word)) }}} {
		words := form.word.FindAllString(text, maxFiles+1)
		missing := func(word string) bool {
			_, err := os.Lstat(form.read(word))
			return err != nil
		}
		if len(words) > maxFiles || slices.ContainsFunc(words, missing) {
			continue
		}
		return form.word.ReplaceAllStringFunc(text, func(word string) string {
			if replaced := replace(form.read(word)); replaced != "" {
				return replaced
			}
			return word
		})
	}
	return text
}

func unquote(word string) string {
	return quoting().ReplaceAllStringFunc(word, func(part string) string {
		switch part[0] {
		case '\\':
			return part[1:]
		case '"':
			return inDouble.Replace(part[1 : len(part)-1])
		}
		return part[1 : len(part)-1]
	})
}

// pathOf returns the absolute path that a word names, or nothing. A relative one means a file of the agent's.
func pathOf(word string) string {
	if rest, isURL := strings.CutPrefix(word, "file://"); isURL {
		word, _ = url.PathUnescape(strings.TrimPrefix(rest, "localhost"))
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(word, "~/") {
		word = home + word[1:]
	}
	if !filepath.IsAbs(word) {
		return ""
	}
	return word
}

// Package usertext reads what users write, and words what they read, in the same way everywhere.
// Unlike ui it needs no terminal, so the guest and the model can import it.
package usertext

import (
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode gives the same text however an editor has saved a file.
func Decode(saved []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return strings.ReplaceAll(string(text), "\r\n", "\n"), err
}

// Choices reads a list of some of known, in any letter case. The word none gives an empty list, and anything else false.
func Choices(text string, known []string) ([]string, bool) {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(", \t", r) })
	if slices.Equal(words, []string{"none"}) {
		return []string{}, true
	}
	if len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(known, word) }) {
		return nil, false
	}
	return words, true
}

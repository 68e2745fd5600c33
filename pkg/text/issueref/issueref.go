// Package issueref finds the phrases by which a commit message closes an issue on GitHub.
package issueref

import (
	"slices"
	"strconv"
	"strings"

	"forge/pkg/text/pattern"
)

// Keyword is a pattern for GitHub's closing keywords, in lower case.
const Keyword = `(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)`

// Closing matches a keyword with its reference, which is the first group.
var Closing = pattern.Lazy(
	`(?i)\b` + Keyword + `\b:?\s*((?:[\w.-]+(?:/[\w.-]+)?)?#\d+|gh-\d+|https?://\S+/(?:issues|pull)/\d+)`)

// Phrases returns those of a commit message, such as "Fixes #2", that would close
// an issue once the commit reaches the default branch. Each is on one line.
func Phrases(message string) []string {
	var phrases []string
	seen := map[string]bool{}
	for _, match := range Closing().FindAllString(message, -1) {
		phrase := strings.Join(strings.FieldsFunc(match, isSpace), " ")
		if !seen[phrase] {
			seen[phrase] = true
			phrases = append(phrases, phrase)
		}
	}
	return phrases
}

// isSpace agrees with \s. A URL may hold Unicode's other blanks, and a phrase must still match Closing.
func isSpace(r rune) bool { return strings.ContainsRune(" \t\n\f\r", r) }

// Forge tells the forge's numbers from GitHub's.
type Forge struct {
	// Last is the number of the repository's newest PR or issue. A higher one can only be GitHub's.
	Last int64
	// Slug is the repository's name in the forge, without its owner.
	Slug string
	// Shared lists the numbers that name the right item on GitHub too.
	Shared []int64
}

// Phrases returns the closing phrases of a commit message that carry a number of the forge's.
func (f Forge) Phrases(message string) []string {
	return slices.DeleteFunc(Phrases(message), func(phrase string) bool {
		return !f.owns(Closing().FindStringSubmatch(phrase)[1])
	})
}

func (f Forge) owns(reference string) bool {
	digits, isBare := strings.CutPrefix(reference, "#")
	if !isBare {
		return f.Slug != "" && (strings.Contains(reference, "/"+f.Slug+"#") || strings.Contains(reference, "/"+f.Slug+"/"))
	}
	number, err := strconv.ParseInt(digits, 10, 64)
	return err == nil && number > 0 && number <= f.Last && !slices.Contains(f.Shared, number)
}

// Defuse rewords a commit message so that it closes nothing: "Fix #3" becomes "Fix issue 3".
func Defuse(message string) string {
	// A reference can hold another keyword, as in "fix fix#1#2".
	for Closing().MatchString(message) {
		message = Closing().ReplaceAllStringFunc(message, func(phrase string) string {
			at := Closing().FindStringSubmatchIndex(phrase)[2]
			reference := strings.ReplaceAll(phrase[at:], "#", " ")
			return strings.TrimSpace(phrase[:at]) + " issue " + strings.TrimSpace(reference)
		})
	}
	return message
}

package outtext

import (
	"slices"
	"strings"

	"forge/pkg/internal/text/pattern"
)

const keyword = `(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)`

var (
	closing   = pattern.Lazy(`(?i)\b` + keyword + `\b:?\s*((?:[\w.-]+(?:/[\w.-]+)?)?#\d+|gh-\d+|https?://\S+/(?:issues|pull)/\d+)`)
	issueLink = pattern.Lazy(`(?i)(issues|pull)\\?/[\d%]`)
	// After a keyword, a word or a number shows that it does not lead to a link.
	notALink = pattern.Lazy(`^:? +(#\d|[A-Za-z]+[,.]?(\s|$))`)
)

// ClosingReferences returns the phrases of a commit message, such as "Fixes #2", that would close
// an issue once the commit reaches the default branch. Each is on one line.
func ClosingReferences(commitMessage string) []string {
	var phrases []string
	for _, match := range closing().FindAllString(commitMessage, -1) {
		if phrase := strings.Join(strings.Fields(match), " "); !slices.Contains(phrases, phrase) {
			phrases = append(phrases, phrase)
		}
	}
	return phrases
}

// closingKeyword breaks a keyword that may lead to an issue's URL, by whatever markup. The link itself stays.
func (w *rewriter) closingKeyword(t hit) string {
	if !w.linksIssue || alphanumeric(t.after) || notALink().MatchString(t.after) || t.midWord() {
		return t.text
	}
	w.note("stopped \"" + t.text + "\" from closing a linked issue")
	return t.broken(1)
}

// code breaks only closing phrases: a squash merge can make the body a commit message, where code is plain text.
func (w *rewriter) code(text string) string {
	return closing().ReplaceAllStringFunc(text, func(phrase string) string {
		w.note("stopped \"" + phrase + "\" in code from closing an issue")
		return phrase[:1] + gap + phrase[1:]
	})
}

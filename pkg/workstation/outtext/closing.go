package outtext

import (
	"forge/pkg/text/issueref"
	"forge/pkg/text/pattern"
)

var (
	keyword   = pattern.Lazy(`(?i)\b` + issueref.Keyword + `\b`)
	issueLink = pattern.Lazy(`(?i)(issues|pull)\\?/[\d%]`)
	// After a keyword, a word or a number shows that it does not lead to a link.
	notALink = pattern.Lazy(`^:? +(#\d|[A-Za-z]+[,.]?(\s|$))`)
)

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
	return issueref.Closing().ReplaceAllStringFunc(text, func(phrase string) string {
		w.note("stopped \"" + phrase + "\" in code from closing an issue")
		// The reference can hold another keyword, as in "fix bug-fix#1".
		return keyword().ReplaceAllStringFunc(phrase, func(word string) string { return word[:1] + gap + word[1:] })
	})
}

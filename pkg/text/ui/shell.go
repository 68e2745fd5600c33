package ui

import (
	"strings"

	"forge/pkg/text/pattern"
)

var plainWord = pattern.Lazy(`^[\w./:=-]+$`)

// ShellWord quotes an agent's text for a command that the user will paste.
func ShellWord(text string) string {
	if plainWord().MatchString(text) {
		return text
	}
	// Outside the quotes, a backslash means the same to fish as to sh.
	return "'" + strings.NewReplacer("'", `'\''`, `\`, `'\\'`).Replace(Line(text)) + "'"
}

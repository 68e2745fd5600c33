package inspect

import (
	"strings"

	"forge/pkg/text/pattern"
)

// credential finds what is a secret by its place, whatever it looks like: a URL's password, a bearer token, or a key that was cut short.
var credential = pattern.Lazy(`(?i)(://[^/:@\s]*:|\bbearer +|-----BEGIN[ A-Z]*PRIVATE KEY-----)(?:[^/@\s]+@|[\w.~+/=-]{8,}|\s[\w+/=\s\\]{16,})`)

// Mask replaces each secret in text with a note of its kind.
func Mask(text string) string {
	rules, err := loadRules()
	if err != nil {
		return "[masked]"
	}
	// In JSON, the backslash before a quote would hide the end of a secret from its rule.
	text = strings.NewReplacer(`\"`, `"`, `\n`, "\n").Replace(text)
	var out strings.Builder
	done := 0
	for _, found := range rules.find("", []byte(text), func(span) bool { return true }) {
		if found.start >= done {
			out.WriteString(text[done:found.start] + "[masked " + found.rule + "]")
		}
		done = max(done, found.end)
	}
	return credential().ReplaceAllString(out.String()+text[done:], "$1[masked]")
}

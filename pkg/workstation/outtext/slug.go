package outtext

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const maxSlug = 40

// Slug makes part of a branch name from any title: 1 to 40 lower-case ASCII letters, digits and inner hyphens.
func Slug(title string) string {
	// Decomposing first keeps the letter of é.
	letters := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(title))
	slug := strings.Join(strings.FieldsFunc(letters, func(r rune) bool { return !alphanumeric(string(r)) }), "-")
	if len(slug) > maxSlug {
		end := strings.LastIndexByte(slug[:maxSlug+1], '-')
		if end < maxSlug/2 {
			end = maxSlug
		}
		slug = slug[:end]
	}
	return cmp.Or(slug, "change")
}

package gitea

import (
	"strings"

	"forge/pkg/api/guestapi"
)

// What starts the owner's comments. No agent can write as the owner, so a comment with one of these is what it says.
const (
	CheckHeading       = "**Check "
	ModelReviewHeading = "**A model's review, which is no approval.** "
)

// IsReport reports whether a comment is the owner's, and starts with heading.
func IsReport(comment guestapi.Comment, heading string) bool {
	return comment.Author == Owner && strings.HasPrefix(comment.Body, heading)
}

// Verbatim lays text out so that none of it is read as markup.
func Verbatim(text string) string { return prefixLines("    ", text) }

// Quoted marks text as someone else's words.
func Quoted(text string) string { return prefixLines("> ", text) }

func prefixLines(prefix, text string) string {
	lineEnds := strings.NewReplacer("\r\n", "\n"+prefix, "\r", "\n"+prefix, "\n", "\n"+prefix)
	return prefix + lineEnds.Replace(strings.Trim(text, "\r\n"))
}

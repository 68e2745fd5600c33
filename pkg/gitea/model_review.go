package gitea

import (
	"strings"

	"forge/pkg/model"
)

// ModelReview is the comment that holds a model's words. A closing tag among them would end the quote, and so let it speak as forge.
func ModelReview(label, words string) string {
	return label + Quoted(strings.ReplaceAll(words, "</", "< /"))
}

// ModelsWords returns what ModelReview was given.
func ModelsWords(label, comment string) string {
	return strings.TrimPrefix(strings.ReplaceAll(strings.TrimPrefix(comment, label), "\n> ", "\n"), "> ")
}

// ModelReviewLabel is the first line of each comment that a reviewing session makes.
func ModelReviewLabel(session string, run model.Run) string {
	label := ModelReviewHeading + "Session " + session + ": " + run.Agent
	if run.Model != "" {
		label += " with " + run.Model
	}
	return label + ".\n\n"
}

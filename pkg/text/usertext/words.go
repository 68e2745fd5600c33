package usertext

import (
	"fmt"
	"strings"
)

// Count gives a number with its noun, whose plural ends in s or es.
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "h"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Clip cuts text to at most size bytes, between characters, and adds an ellipsis if it has cut anything.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}

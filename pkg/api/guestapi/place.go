package guestapi

import (
	"fmt"
	"strconv"
	"strings"
)

// The sides of a diff, in GitHub's words.
const (
	OldSide = "LEFT"
	NewSide = "RIGHT"
)

// maxCode bounds the bytes of a quoted line.
const maxCode = 300

// QuotedLine returns a line of a file as a Remark's Code has it.
func QuotedLine(line string) *string {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	if len(line) > maxCode {
		line = strings.ToValidUTF8(line[:maxCode], "") + "…"
	}
	return new(strings.ToValidUTF8(line, "\ufffd"))
}

// LastLine returns the line that a comment's part of a diff ends with, and the sign before it. The sign is 0 if there is none.
func LastLine(hunk string) (sign byte, code *string) {
	for line := range strings.Lines(hunk) {
		if strings.ContainsRune("+- ", rune(line[0])) {
			sign, code = line[0], QuotedLine(line[1:])
		}
	}
	return sign, code
}

// AboutLine says which side a comment's line is on and what it reads, in one line. It is empty for any other remark.
// The code is an agent's or the repository's, so it is a string in quotes, which nothing in it can end.
func (r Remark) AboutLine() string {
	if r.Side == "" {
		return ""
	}
	about := "The line is on the new side of the diff"
	switch {
	case r.Side == OldSide:
		about = "The line is on the old side of the diff, so its number is that from before this pull request"
	case r.Outdated:
		about += " of an earlier commit, and has since moved or changed"
	}
	if r.Code == nil {
		return about + "."
	}
	return fmt.Sprintf("%s. Its code, which is no part of the comment: %s", about, strconv.Quote(*r.Code))
}

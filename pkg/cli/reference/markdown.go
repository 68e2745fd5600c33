package main

import (
	"regexp"
	"strings"
)

// codeOrFlag matches what is already code, in backticks or behind a tab, so that what it holds is left alone.
var codeOrFlag = regexp.MustCompile("(?m)^\t.+|`[^`]*`|\\B--[a-z][a-z-]*|\\bFORGE_[A-Z_]+|[*<\\[\\\\]")

// prose turns a terminal's text into Markdown that reads the same.
func prose(text string) string {
	return codeOrFlag.ReplaceAllStringFunc(text, func(match string) string {
		switch {
		case match[0] == '`' || match[0] == '\t':
			return match
		case len(match) == 1:
			return `\` + match
		}
		return "`" + match + "`"
	})
}

func cell(text string) string { return strings.ReplaceAll(prose(text), "|", `\|`) }

package outtext

import (
	"strings"

	"forge/pkg/text/pattern"
)

const commentStart, commentEnd = "<!--", "-->"

var (
	// containers matches the marks of the quotes and lists that a line is in.
	containers = pattern.Lazy(`^(?:[ \t>]|[-+*][ \t]|\d+[.)][ \t])*`)
	listItem   = pattern.Lazy(`^[ \t>]*(?:[-+*]|\d+[.)])[ \t]`)
	// paragraphEnd matches a blank line, and the start of a list item, a heading or a fence.
	paragraphEnd = pattern.Lazy(`\n(?:[ \t]*\n| {0,3}(?:(?:[-+*]|\d+[.)]|#{1,6})[ \t]|~~~|` + "```))")
)

// withoutComments drops the HTML comments that are not in code, such as a template's hints. A page does not show them.
// It comes before all other rewriting, so what it joins or overlooks is made harmless like any other text.
func withoutComments(body string) string {
	var out strings.Builder
	var blocks codeBlocks
	endsBlank := true
	for rest := body; rest != ""; {
		line, after, _ := strings.Cut(rest, "\n")
		if !blocks.holds(line) {
			kept, length := uncommentedLine(rest)
			dropped := kept != line
			line, after = kept, strings.TrimPrefix(rest[length:], "\n")
			if dropped && blank(line) {
				// The comment has ended a paragraph. Without it, the next line would join that, or make a heading of it.
				next, _, _ := strings.Cut(after, "\n")
				if rest = after; endsBlank || blank(next) || listItem().MatchString(next) {
					continue
				}
				line = ""
			}
		}
		out.WriteString(line + "\n")
		rest, endsBlank = after, blank(line)
	}
	return out.String()
}

// codeBlocks follows a text line by line.
type codeBlocks struct {
	// fence opened the block that is still open, if any.
	fence               string
	inParagraph, inList bool
}

// holds takes the next line, and reports whether it is fenced or indented code.
func (b *codeBlocks) holds(line string) bool {
	text := strings.TrimRight(line[len(containers().FindString(line)):], " \t")
	indented := strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
	switch {
	case b.fence != "":
		if strings.HasPrefix(text, b.fence) && strings.Trim(text, b.fence[:1]) == "" {
			b.fence = ""
		}
		return true
	case blank(line):
		b.inParagraph = false
		return false
	case indented && !b.inParagraph && !b.inList:
		return true
	}
	b.inList = listItem().MatchString(line) || b.inList && (b.inParagraph || line[0] == ' ' || indented)
	if match := fenceLine().FindStringSubmatch(text); match != nil {
		b.fence = match[2] + match[3]
	}
	b.inParagraph = b.fence == ""
	return b.fence != ""
}

// uncommentedLine returns the first line of text without its comments, and the length of that line. A comment may span lines.
func uncommentedLine(text string) (line string, length int) {
	var out []byte
	at, lead := 0, len(containers().FindString(text))
	for at < len(text) && text[at] != '\n' {
		step := 1
		switch rest := text[at:]; {
		case rest[0] == '\\' && len(rest) > 1 && rest[1] != '\n':
			step = 2
		case rest[0] == '`':
			step = max(len(codeSpan(rest)), len(rest)-len(strings.TrimLeft(rest, "`")))
		case strings.HasPrefix(rest, commentStart):
			size := commentLength(rest, len(out) <= lead)
			if size == 0 {
				break
			}
			at += size
			// Two halves of a secret, which the scan has not seen as one, stay apart.
			if len(out) > 0 && !endsIn(string(out[len(out)-1:]), " \t") && at < len(text) && !endsIn(text[:at+1], " \t\n") {
				out = append(out, ' ')
			}
			continue
		}
		out, at = append(out, text[at:at+step]...), at+step
	}
	return string(out), at
}

// commentLength measures the comment that text begins with, or is 0 if that is only text.
// One that starts a line hides all up to its end. Any other must end within its paragraph, and before another begins.
func commentLength(text string, startsLine bool) int {
	// The hyphens may be shared, as in <!-->.
	const opener = len("<!")
	inside := text[opener:]
	if !startsLine {
		inside, _, _ = strings.Cut(inside, commentStart)
	}
	end := strings.Index(inside, commentEnd)
	switch {
	case end < 0 && startsLine:
		return len(text)
	case end < 0, !startsLine && paragraphEnd().MatchString(inside[:end]):
		return 0
	}
	return opener + end + len(commentEnd)
}

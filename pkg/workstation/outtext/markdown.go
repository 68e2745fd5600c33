package outtext

import (
	"slices"
	"strings"

	"forge/pkg/text/pattern"
)

var (
	// A fence in a block quote is not matched: it ends with the quote, and its content is treated as prose.
	fenceLine = pattern.Lazy("^((?:[ \t]|[-+*][ \t]|\\d+[.)][ \t]|\\[\\^[^\\]]*\\]:)*)(?:(```+)[^`]*|(~~~+).*)$")
	// The only HTML that stays live is <br>, and a line that opens, labels or closes a collapsed section.
	sectionLine = pattern.Lazy(`^(<details(?: open)?>|</details>)? *(?:<summary>([^<]*)</summary>)? *$`)
	lineBreak   = pattern.Lazy(`(?i)^<br ?/?>`)
	breakLine   = pattern.Lazy(`(?im)^[^a-z<\n]*(\[\^.*)?<br ?/?>[ \t]*$`)
	tableRule   = pattern.Lazy(`(?m)^[ \t>|:]*-[ \t|:-]*$`)
	// Each of these can take a backtick for itself, or have a code span's text read again as prose.
	spanHazard = pattern.Lazy(`\]\([^\s()<\\]*(?:[\s(<\\]|$)|\]\[[^\]\\]*(?:\\|$)|\[\\?\^|(?i:://|www\.)[^ \t\n]*$|[\\$]$`)
)

// maxRun keeps clear of the lengths at which parsers stop counting backticks.
const maxRun = 32

// markdown rewrites a body, and leaves no fence or element open at its end.
func (w *rewriter) markdown(body string) string {
	lines := strings.Split(body, "\n")
	var out, pending []string
	var sections int
	flush := func() {
		if len(pending) > 0 {
			out, pending = append(out, w.run(pending, &sections)), nil
		}
	}
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if blank(line) {
			flush()
			out = append(out, line)
			continue
		}
		match := fenceLine().FindStringSubmatch(line)
		if match == nil {
			pending = append(pending, line)
			continue
		}
		indent, fence := match[1], match[2]+match[3]
		length, certain := fenceLength(lines[i:], indent, fence)
		if !certain {
			w.note("disabled an irregular code fence")
			pending = append(pending, indent+gap+line[len(indent):])
			continue
		}
		// Without a blank line, an HTML block would run on into the fence, and so might a paragraph into a deep one.
		apart := len(pending) > 0 && (len(indent) > 3 || hasHTML(pending))
		flush()
		if apart {
			w.note("put a blank line before a code block")
			out = append(out, "")
		}
		if i+length > len(lines) {
			w.note("closed a code block")
			lines = append(lines, indent+fence)
		}
		out = append(out, w.code(strings.Join(lines[i:i+length], "\n")))
		i += length - 1
	}
	flush()
	if sections > 0 {
		w.note("closed a collapsed section")
	}
	return strings.Join(out, "\n") + strings.Repeat("\n\n</details>", sections)
}

// fenceLength counts the lines of the block that lines[0] opens, one more than there are if it never closes.
// It is certain only if the block has that extent whatever list it may be in.
func fenceLength(lines []string, indent, fence string) (length int, certain bool) {
	if strings.Trim(indent, " ") != "" || len(fence) > maxRun {
		return 0, false
	}
	for i, line := range lines[1:] {
		if !strings.HasPrefix(line, indent) && !blank(line) {
			return 0, false
		}
		text := strings.Trim(line, " \t")
		if !strings.HasPrefix(text, fence) || strings.Trim(text, fence[:1]) != "" {
			continue
		}
		lead, _, _ := strings.Cut(line, fence)
		if indent != "" {
			return i + 2, lead == indent
		}
		if len(lead) < 4 && !strings.Contains(lead, "\t") {
			return i + 2, true
		}
	}
	return len(lines) + 1, true
}

// run rewrites consecutive lines that are neither blank nor fenced, and counts the sections left open.
func (w *rewriter) run(lines []string, sections *int) string {
	if !hasHTML(lines) {
		return w.inline(strings.Join(lines, "\n"))
	}
	out := make([]string, len(lines))
	for i, line := range lines {
		match := sectionLine().FindStringSubmatch(line)
		if match == nil {
			out[i] = w.prose(line, htmlBlock)
			continue
		}
		out[i] = match[1]
		if match[2] != "" {
			out[i] += "<summary>" + w.prose(match[2], htmlBlock) + "</summary>"
		}
		if match[1] == "</details>" {
			*sections = max(*sections-1, 0)
		} else if match[1] != "" {
			*sections++
		}
	}
	return strings.Join(out, "\n")
}

// hasHTML reports whether an HTML block may begin in lines. Backticks mean nothing inside one.
func hasHTML(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool {
		return sectionLine().MatchString(line) || breakLine().MatchString(line)
	})
}

// inline keeps the code spans of text, unless any backtick in it could be read in more than one way.
func (w *rewriter) inline(text string) string {
	inTable := tableRule().MatchString(text)
	var parts []string // prose and code by turns
	rest := text
	for {
		start := strings.IndexByte(rest, '`')
		if start < 0 {
			break
		}
		span := codeSpan(rest[start:])
		if span == "" || spanHazard().MatchString(rest[:start]) || inTable && strings.Contains(span, "|") {
			return w.prose(text, paragraph)
		}
		parts, rest = append(parts, rest[:start], span), rest[start+len(span):]
	}
	var out strings.Builder
	for i := 0; i < len(parts); i += 2 {
		out.WriteString(w.prose(parts[i], paragraph) + w.code(parts[i+1]))
	}
	return out.String() + w.prose(rest, paragraph)
}

// codeSpan returns the span that text starts with, or nothing if it does not close on the same line.
func codeSpan(text string) string {
	run := func(at int) int { return len(text[at:]) - len(strings.TrimLeft(text[at:], "`")) }
	opening := run(0)
	for at := opening; opening <= maxRun && at < len(text) && text[at] != '\n'; at += max(run(at), 1) {
		if run(at) == opening {
			return text[:at+opening]
		}
	}
	return ""
}

func blank(line string) bool { return strings.Trim(line, " \t") == "" }

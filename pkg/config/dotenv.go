package config

import (
	"fmt"
	"strings"

	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
	"forge/pkg/text/usertext"
)

// blank is white space within a line. Text that is copied from a page has no-break spaces.
const blank = `[ \t\x{a0}]`

var (
	emptyLine = pattern.Lazy(`^` + blank + `*(?:#.*)?(?:\n|$)`)
	// The groups of assignment are the name, and the value in single quotes, in double quotes, or bare.
	assignmentLine = pattern.Lazy(`^` + blank + `*(?:export` + blank + `+)?([\w.]+)` + blank + `*[=:]` +
		`(?:` + blank + `*(?:(?:'([^']*)'|"((?:[^"\\]|\\[\s\S])*)")(?:#.*)?|([^'"\s\x{a0}].*?)))??` +
		`(?:` + blank + `+#.*)?` + blank + `*(?:\n|$)`)
	// inDoubleQuotes and inBareValue match an escape or a reference to a variable.
	inDoubleQuotes = pattern.Lazy(`\\[nr"\\$` + "`" + `]|` + referenceForm)
	inBareValue    = pattern.Lazy(`\\\$|` + referenceForm)
	// withDefault matches ${NAME:-default}, and ${NAME-default}, which keeps an empty value.
	withDefault = pattern.Lazy(`^\$\{(\w+)(:?)-([^$}]*)\}$`)
)

const referenceForm = `\$(?:\{[^}]*\}?|\(|[A-Za-z_]\w*)`

// assignment is one KEY=value of a file in the format of .env.
type assignment struct {
	name, value string
	// unexpanded says that the value refers to a variable which is not known.
	unexpanded bool
}

// cutAssignment reads the statement that text begins with, and expands the known variables in it.
// A blank line or a comment gives an assignment with no name.
func cutAssignment(text string, known map[string]string) (found assignment, rest string, ok bool) {
	if line := emptyLine().FindStringIndex(text); line != nil {
		return found, text[line[1]:], true
	}
	match := assignmentLine().FindStringSubmatch(text)
	if match == nil {
		return found, "", false
	}
	replace := func(token string) string {
		if escaped, isEscape := strings.CutPrefix(token, `\`); isEscape {
			return strings.NewReplacer("n", "\n", "r", "\r").Replace(escaped)
		}
		if parts := withDefault().FindStringSubmatch(token); parts != nil {
			if value, isKnown := known[parts[1]]; value != "" || (isKnown && parts[2] == "") {
				return value
			}
			return parts[3]
		}
		value, isKnown := known[strings.Trim(token, "${}")]
		found.unexpanded = found.unexpanded || !isKnown
		return value
	}
	value := match[2] + inDoubleQuotes().ReplaceAllStringFunc(match[3], replace) + inBareValue().ReplaceAllStringFunc(match[4], replace)
	found.name, found.value = match[1], value
	return found, text[len(match[0]):], true
}

// ParseEnvFile returns the variables of a .env file, as KEY=VALUE. A value can refer only to those above it,
// so a file from a repository cannot pick any of the user's own. An error names a line, and does not quote it.
func ParseEnvFile(name string, content []byte) (variables []string, err error) {
	text, err := usertext.Decode(content)
	if err != nil {
		return nil, problem.Wrap(err, "cannot read "+name, "Save it as UTF-8.")
	}
	text = lineEnd.ReplaceAllString(text, "\n")
	known, size := map[string]string{}, 0
	for line := 1; text != ""; {
		found, rest, ok := cutAssignment(text, known)
		size += len(found.value)
		var remedy string
		switch {
		case !ok:
			remedy = "Write it as KEY=value, and close its quotes."
		case found.unexpanded:
			remedy = "A $ can refer only to a variable above it in the file. For a literal $, use single quotes."
		case hasCurlyQuotes(found.value):
			remedy = curlyRemedy
		case size > MaxVariables:
			remedy = fmt.Sprintf("Keep its values within %d KiB. A larger file can go in with --copy.", MaxVariables>>10)
		}
		if remedy != "" {
			return nil, problem.New(fmt.Sprintf("cannot read %s, line %d", name, line), remedy)
		}
		if found.name != "" {
			known[found.name] = found.value
			variables = append(variables, found.name+"="+found.value)
		}
		line, text = line+strings.Count(text[:len(text)-len(rest)], "\n"), rest
	}
	return variables, nil
}

// MaxVariables bounds the bytes of a sandbox's variables, well within what Linux lets a program have.
const MaxVariables = 100 << 10

const curlyRemedy = "Replace its curly quotes with straight ones."

func hasCurlyQuotes(value string) bool { return strings.IndexAny(value, "“”„‘’") == 0 }

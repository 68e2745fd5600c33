package compose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
)

var (
	// variableUse has its default, if any, as its group. $$NAME is one too, for the service's own shell.
	variableUse = pattern.Lazy(`\$+\{\w+:?[-+]([^}]*)\}|\$+\{[^}]*\}|\$+[A-Z_][A-Z_\d]*\b`)
	// passwordArgument finds a password that only its place in a command or a file of settings gives away.
	passwordArgument = pattern.Lazy(`(?i)(?:` +
		`(?:passw(?:or)?d|(?:require|--)pass|masterauth|token|secret|(?:api|access|secret|master)[-_]?key|identified by|bearer)` +
		`(?:["']?:?[ \t=]+|["']:)|-cli\b.{0,100}? -a |\b(?:mysql|mariadb).{0,100}? -p` +
		`)["']?([^\s"'$<{./-][^\s"';,]{5,})`)
)

// namedText is a value of a file, with the name of its variable, inline file or key.
type namedText struct{ name, text string }

// refuseSecrets judges each value under a key that the last commit lacks, whatever field it is for.
// A session stores its services, and gives them to runs that get no uncommitted work, such as its checks.
func (r *reader) refuseSecrets(key string, value any) error {
	if len(r.typed) == 0 {
		return nil
	}
	isPassword := func(word string) bool { return r.typed[word] && r.files.isSecret("PASSWORD="+word) }
	for _, v := range textsOf(key, value) {
		if r.typed[v.text] && (r.files.isSecret(v.name+"="+withoutVariables(v.text)) || slices.ContainsFunc(passwordsIn(v.text), isPassword)) {
			return problem.New(fmt.Sprintf("its %.80s seems to hold a secret, and is not committed", v.name),
				"The agent could read it. Put a value such as `test` in its place, or commit it if it is no secret.")
		}
	}
	return nil
}

// noteTyped compares a file with the last commit's. If that has none that can be read, all of the file is new.
func (r *reader) noteTyped(file, text string, documents []mapping) {
	committed, _ := r.files.inHead(file)
	if committed == text {
		return
	}
	earlier, _ := new(wholeBudget).parseYAML(committed)
	known := valuesOf(earlier)
	for value := range valuesOf(documents) {
		r.typed[value] = r.typed[value] || !known[value]
	}
}

// valuesOf has the passwords apart too, so that a command with a committed one can be edited.
func valuesOf(documents []mapping) map[string]bool {
	values := map[string]bool{}
	for _, document := range documents {
		for _, v := range textsOf("", document) {
			for _, value := range append(passwordsIn(v.text), v.text) {
				values[value] = true
			}
		}
	}
	return values
}

// textsOf lists all that is under a key. A command is one text, because a flag and its value are two words.
func textsOf(key string, value any) (texts []namedText) {
	value, _ = unwrap(value)
	if entries, isMapping := value.(mapping); isMapping {
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			// These two are known by the name of their inline file or health check.
			if key != "environment" && (name == "content" || name == "test") {
				texts = append(texts, textsOf(key, entries[name])...)
			} else {
				texts = append(texts, textsOf(name, entries[name])...)
			}
		}
		return texts
	}
	var words []string
	for _, item := range listOf(value) {
		switch text, isText := item.(string); {
		case !isText:
			texts = append(texts, textsOf(key, item)...)
		case key == "environment":
			name, given, _ := strings.Cut(text, "=")
			texts = append(texts, namedText{name, given})
		case key == "command" || key == "entrypoint" || key == "healthcheck":
			words = append(words, text)
		default:
			texts = append(texts, namedText{key, text})
		}
	}
	return append(texts, namedText{key, strings.Join(words, " ")})
}

func passwordsIn(text string) (passwords []string) {
	for _, match := range passwordArgument().FindAllStringSubmatch(withoutVariables(text), -1) {
		passwords = append(passwords, match[1])
	}
	return passwords
}

// withoutVariables keeps their defaults, and puts a placeholder for the rest. What the user gives has had its own check.
func withoutVariables(text string) string {
	return variableUse().ReplaceAllStringFunc(text, func(use string) string {
		return cmp.Or(variableUse().FindStringSubmatch(use)[1], "x")
	})
}

package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"forge/pkg/git/mixture"
	"forge/pkg/model"
)

// splitWords cuts text at white space, and at each comma that separates accepts. Quotes keep their text whole.
func splitWords(text string, separates func(before, after string) bool) (words []string, closed bool) {
	var word strings.Builder
	var open rune
	for at, r := range text + " " {
		switch {
		case open != 0 && r == open:
			open = 0
		case open == 0 && (r == '\'' || r == '"'):
			open = r
		case open == 0 && (unicode.IsSpace(r) || (r == ',' && separates(word.String(), text[at+1:]))):
			words = append(words, word.String())
			word.Reset()
		default:
			word.WriteRune(r)
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" }), open == 0
}

func nameList(text string) ([]string, error) {
	words, closed := splitWords(text, func(_, _ string) bool { return true })
	if !closed {
		return nil, errors.New("a list of names, with quotes around any that has a space or a comma")
	}
	return words, nil
}

func testPatterns(text string) ([]string, error) {
	patterns, err := nameList(text)
	if err != nil {
		return nil, err
	}
	return patterns, mixture.CheckPatterns(patterns)
}

var (
	variableForm = regexp.MustCompile(`^[A-Za-z_][\w.]*(?:=|$)`)
	nextVariable = regexp.MustCompile(`^(?:\s|[A-Z_][A-Z0-9_]*=)`)
)

// IsVariable reports whether text is KEY or KEY=VALUE.
func IsVariable(text string) bool { return variableForm.MatchString(text) }

// variableList leaves a comma in a value, as in RUST_LOG=info,app=debug, unless a space or a KEY= in capitals follows.
func variableList(text string) ([]string, error) {
	words, closed := splitWords(text, func(before, after string) bool {
		return !strings.Contains(before, "=") || nextVariable.MatchString(after)
	})
	if !closed || slices.ContainsFunc(words, func(word string) bool { return !IsVariable(word) }) {
		return nil, errors.New(`a list of KEY=VALUE or KEY, such as PORT=3000 TITLE='two words'`)
	}
	return words, nil
}

// withoutValues is a list of variables as it may be printed.
func withoutValues(text string) string {
	variables, err := variableList(text)
	if err != nil {
		return hidden
	}
	for i, variable := range variables {
		if name := model.VariableName(variable); name != variable {
			variables[i] = name + "=" + hidden
		}
	}
	return strings.Join(variables, " ")
}

package compose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
)

func (r *reader) environment(d definition) (variables []string, err error) {
	values := map[string]string{}
	for _, file := range d.EnvFiles {
		if err := r.envFile(file.Path, file.Format, values); isLeftOut(err) {
			r.leaveOut("env_file %.200s (%v)", file.Path, err)
		} else if err != nil {
			return nil, fmt.Errorf("env_file %.200s: %w", file.Path, err)
		}
	}
	for name, value := range d.Environment {
		if value != nil {
			values[name] = *value
		} else if given, isSet := r.lookUp(name); isSet {
			values[name] = given
		} else {
			delete(values, name)
			r.unset = append(r.unset, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(values[name], 0) {
			return nil, fmt.Errorf("%.80q cannot be a variable", name)
		}
		variables = append(variables, name+"="+values[name])
	}
	return variables, nil
}

// envFile adds a committed file's variables to values. compose-go gets one statement at a time, so that each use of an
// earlier value is paid for: every line could double it.
func (r *reader) envFile(file, format string, values map[string]string) error {
	text, err := r.committed(file)
	if err != nil {
		return err
	}
	var statement string
	for line := range strings.Lines(strings.ReplaceAll(text, "\r", "\n")) {
		statement += line
		if err := r.budget.spend(substitutionCost(statement)); err != nil {
			return err
		}
		parsed, err := r.statement(statement, format, values)
		if err == nil {
			maps.Copy(values, parsed)
			statement = ""
		} else if first, _, _ := strings.Cut(statement, "\n"); !strings.ContainsAny(first, `"'`) {
			break // Only a value in quotes goes on in the next line.
		}
	}
	if statement != "" {
		_, err := r.statement(statement, format, values)
		return cmp.Or(missingVariable(err), errors.New("a line is not KEY=VALUE, or a quote is not closed"))
	}
	return r.budget.spend(0)
}

func (r *reader) statement(text, format string, earlier map[string]string) (map[string]string, error) {
	name, value, isSet := strings.Cut(strings.TrimSuffix(text, "\n"), "=")
	if name = strings.TrimSpace(name); format == "raw" && isSet && !strings.HasPrefix(name, "#") {
		return map[string]string{name: value}, nil
	}
	return dotenv.UnmarshalWithLookup(strings.TrimSuffix(text, "\n")+"\n", r.lookUpIn(text, earlier))
}

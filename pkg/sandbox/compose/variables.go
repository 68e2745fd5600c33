package compose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"

	"forge/pkg/text/problem"
)

// lookUp knows only the variables that the user has given to the sandbox, and never the process's own.
func (r *reader) lookUp(name string) (string, bool) {
	if name == "PWD" {
		return ".", true // Files use it for their own folder, in a mount.
	}
	value, isSet := r.variables[name]
	return value, isSet
}

// lookUpIn is lookUp for one text, which may also use earlier values. It notes each variable that is not set, unless
// the text has a default for it.
func (r *reader) lookUpIn(text string, earlier map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, isSet := r.lookUp(name)
		if !isSet {
			value, isSet = earlier[name]
		}
		if !isSet && (strings.Contains(text, "${"+name+"}") || strings.Contains(text, "$"+name) || strings.TrimSpace(text) == name) {
			r.unset = append(r.unset, name)
		}
		if r.budget.spend(len(value)) != nil {
			return "", isSet
		}
		return value, isSet
	}
}

// substitutionCost follows compose-go, which reads the rest of a line again after each default.
func substitutionCost(text string) (cost int) {
	for line := range strings.Lines(text) {
		cost += valueCost + len(line)*(1+strings.Count(line, "${")) + strings.Count(line, "$")*len(text)/valueCost
	}
	return cost
}

func (r *reader) substitute(text string) (string, error) {
	if err := r.budget.spend(valueCost + substitutionCost(text)); err != nil {
		return "", err
	}
	result, err := template.Substitute(text, r.lookUpIn(text, nil))
	if err != nil {
		return "", cmp.Or(missingVariable(err), fmt.Errorf("%.80q has a $ that starts no variable, and should be $$", text))
	}
	if strings.ContainsRune(result, 0) {
		return "", fmt.Errorf("%.80q is not text", text)
	}
	return result, r.budget.spend(0)
}

// missingVariable explains the failure of ${NAME:?}, and is nil for any other.
func missingVariable(err error) error {
	missing, isMissing := errors.AsType[*template.MissingRequiredError](err)
	if !isMissing {
		return nil
	}
	return problem.New(fmt.Sprintf("it requires the variable %.80s", missing.Variable),
		fmt.Sprintf("Give it with `--env %.80s=VALUE`. A service gets no secret, so make a value up.", missing.Variable))
}

// interpolate returns a copy of a value with its variables filled in, and without tags.
func (r *reader) interpolate(value any) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return r.substitute(value)
	case replacement:
		return r.interpolate(value.value)
	case mapping:
		return r.interpolateMapping(value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			if list[i], err = r.interpolate(item); err != nil {
				return nil, err
			}
		}
		return list, r.budget.spend(valueCost)
	}
	return value, r.budget.spend(valueCost)
}

func (r *reader) interpolateMapping(source mapping) (copied mapping, err error) {
	copied = mapping{}
	for _, key := range slices.Sorted(maps.Keys(source)) {
		if value, replaces := unwrap(source[key]); replaces && value == nil {
			continue
		}
		if copied[key], err = r.interpolate(source[key]); err != nil {
			return nil, err
		}
	}
	return copied, r.budget.spend(valueCost)
}

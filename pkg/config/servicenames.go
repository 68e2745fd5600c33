package config

import (
	"errors"
	"slices"
	"strings"

	"forge/pkg/text/pattern"
)

var serviceForm = pattern.Lazy(`^[a-z0-9][\w.-]*(?:@[\w.]*)?$`)

// ParseServices reads a list of services' names, in lower case. Only a command that has the repository knows what they mean.
func ParseServices(text string) ([]string, error) {
	names, err := nameList(strings.ToLower(text))
	if err != nil || len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !serviceForm().MatchString(name) }) {
		return nil, errors.New("a list of services, such as db,cache or postgres@17, or all, or none")
	}
	return names, nil
}

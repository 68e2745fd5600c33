package agent

import (
	"errors"
	"strings"

	"forge/pkg/text/usertext"
)

// The kinds of the user's own files that an agent can be given.
const (
	OwnInstructions = "instructions"
	OwnCommands     = "commands"
	OwnSkills       = "skills"
)

// ParseOwn reads a list of those kinds.
func ParseOwn(text string) ([]string, error) {
	all := []string{OwnInstructions, OwnCommands, OwnSkills}
	if strings.EqualFold(strings.Trim(text, ", \t"), "all") {
		return all, nil
	}
	kinds, valid := usertext.Choices(text, all)
	if !valid {
		return nil, errors.New("all, none, or some of " + strings.Join(all, ","))
	}
	return kinds, nil
}

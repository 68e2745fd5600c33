package session

import (
	"slices"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/sandbox/agent"
)

// home returns the variables and the files of the home folder, given those of the gateway. It leaves out the secrets,
// because a session stores the result. The last value for a name wins, so the user's cannot undo forge's own.
func (p plan) home(at workplace, proxy []string) ([]string, []guestapi.File, error) {
	own, files, err := agent.SetUp(p.Program, p.place(at), p.Own)
	defaults := []string{"EDITOR=" + guestapi.Home + "/" + editor().Path}
	if p.Given.TimeZone != "" {
		defaults = append(defaults, "TZ="+p.Given.TimeZone)
	}
	// Of two databases, DATABASE_URL names the first. A secret of the user's comes before all of these, and must win too.
	for _, service := range slices.Backward(p.Services) {
		defaults = append(defaults, slices.DeleteFunc(slices.Clone(service.Variables), func(variable string) bool {
			return slices.Contains(p.Given.SecretNames(), model.VariableName(variable))
		})...)
	}
	return slices.Concat(defaults, p.Variables, proxy, own), append(files, editor()), err
}

// editor lets `git commit --amend` and `git rebase --continue` go on where nobody could type.
func editor() guestapi.File {
	return guestapi.File{Path: ".forge/editor", Executable: true, Content: `#!/bin/sh
[ -t 0 ] && for name in editor nano vi; do command -v $name >/dev/null && exec $name "$@"; done
echo "forge: there is no terminal or no editor, so the text stays as it is" >&2
`}
}

// overridden returns the names of the user's variables that forge's own take the place of in env.
func (p plan) overridden(env []string) []string {
	last := map[string]string{}
	for _, variable := range slices.Concat(p.Given.Secrets, env) {
		last[model.VariableName(variable)] = variable
	}
	return model.VariableNames(slices.DeleteFunc(slices.Concat(p.Variables, p.Given.Secrets), func(variable string) bool {
		return last[model.VariableName(variable)] == variable
	}))
}

package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/guest/unpack"
	"forge/pkg/model"
	"forge/pkg/workstation/control"
)

// withholdSecrets gives each new session on a PR that forge did not make only the secrets that the command itself lets in.
// FORGE_ALLOW_SECRET was set for the user's own code, and the check runs a stranger's before anyone has read it.
func withholdSecrets(e *env, launch api.Launch, targets []api.Target) {
	sandbox, withheld := withoutUsualSecrets(e, launch)
	if len(withheld) == 0 {
		return
	}
	for i, target := range targets {
		if target.GitHub != nil && target.ID == 0 {
			targets[i].Sandbox = &sandbox
			nameWithheld(e, target.Label, withheld)
		}
	}
}

// withholdFromCheck does the same for the check of a PR that has no session left to take its sandbox from.
func withholdFromCheck(ctx context.Context, e *env, launch api.Launch, id int64) (api.Launch, error) {
	sandbox, withheld := withoutUsualSecrets(e, launch)
	if len(withheld) == 0 {
		return launch, nil
	}
	details, err := control.Call(ctx, e.link, api.Examine, id)
	if err != nil || details.Review.Onto == nil {
		return launch, err
	}
	nameWithheld(e, fmt.Sprintf("#%d", id), withheld)
	return launch.In(sandbox), nil
}

func nameWithheld(e *env, target string, withheld []string) {
	e.console.Notice(target + " may be a stranger's code, so it gets no secret of your settings. " +
		"If you have read it, `--allow-secret " + strings.Join(withheld, " --allow-secret ") + "` insists")
}

// withoutUsualSecrets returns a launch's sandbox less the secrets that no flag names, and those as a flag would.
func withoutUsualSecrets(e *env, launch api.Launch) (sandbox api.Sandbox, withheld []string) {
	typed := e.loader.lists.addTo("allow-secret", nil)
	kept, given := launch.Environment, launch.Given
	withheld = without(kept.SecretNames, func(name string) bool { return slices.Contains(typed, name) })
	isWithheld := func(variable string) bool { return slices.Contains(withheld, model.VariableName(variable)) }
	kept.SecretNames, given.Secrets = without(kept.SecretNames, isWithheld), without(given.Secrets, isWithheld)

	var typedPaths, files unpack.Paths
	for _, path := range without(typed, func(path string) bool { return path == "" }) {
		typedPaths = append(typedPaths, e.repo.PathOf(path))
	}
	files = without(given.SecretFiles, typedPaths.Cover)
	// A copy goes in whole or not at all.
	holdsOne := func(copied string) bool {
		return files.Cover(copied) || slices.ContainsFunc(files, unpack.Paths{copied}.Cover)
	}
	kept.Copies, given.Files = without(kept.Copies, holdsOne), without(given.Files, holdsOne)
	kept.SecretFiles, given.SecretFiles = without(kept.SecretFiles, files.Cover), without(given.SecretFiles, files.Cover)
	for _, file := range files {
		fromHere, _ := filepath.Rel(e.repo.PathOf("."), file)
		withheld = append(withheld, fromHere)
	}
	return api.Sandbox{Environment: kept, Limits: launch.Limits, Given: given}, withheld
}

func without(list []string, unwanted func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(list), unwanted)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/docker/go-units"

	"forge/pkg/api"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/bring"
	"forge/pkg/workstation/workspace"
)

// reservedVariable matches the names with which programs in a sandbox find their tools, the gateway and the model.
var reservedVariable = pattern.Lazy(`^(?:HOME|PATH|FORGE_(?:SESSION|BASE|MODEL)|(?i:(?:https?|all|no)_proxy)|` +
	`SSL_CERT_FILE|NODE_EXTRA_CA_CERTS|OLLAMA_HOST|(?:ANTHROPIC|OPENAI)_BASE_URL)$`)

// usualVariables returns those of FORGE_ENV_FILE and FORGE_ENV, as KEY=VALUE.
// A setting may serve many repositories, so a file or a value that is missing is only named.
func usualVariables(ctx context.Context, e *env) (variables []string, err error) {
	if e.loader.lists.drops("env") {
		return nil, nil
	}
	for _, file := range e.config.EnvFiles {
		if e.repo == nil || e.loader.lists.drops("env-file") {
			break
		}
		if !filepath.IsAbs(file) {
			file = filepath.Join(e.repo.Root, file)
		}
		if err := workspace.RefuseLinkOut(ctx, file); err != nil {
			e.console.Notice("a file of FORGE_ENV_FILE is left out: " + problem.From(err).Cause)
			continue
		}
		inFile, err := readEnvFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			e.console.Notice("FORGE_ENV_FILE names " + file + ", which does not exist")
		} else if err != nil {
			return nil, err
		}
		variables = append(variables, inFile...)
	}
	for _, variable := range e.config.Variables {
		if whole, isSet := withValue(variable); isSet {
			variables = append(variables, whole)
		} else {
			e.console.Notice("FORGE_ENV names " + variable + ", which is not set here")
		}
	}
	return variables, nil
}

// usualSecrets returns the variables of the settings that a session had, and that the user still lets in.
func usualSecrets(ctx context.Context, e *env, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	usual, err := usualVariables(ctx, e)
	usual = slices.DeleteFunc(usual, func(variable string) bool { return !slices.Contains(names, model.VariableName(variable)) })
	secrets := namedSecrets(e, usual)
	return slices.DeleteFunc(usual, func(variable string) bool {
		return !slices.Contains(secrets, variable) && secretIn(variable, secrets) == ""
	}), err
}

// namedSecrets returns those of the variables that the user has let in as secrets.
func namedSecrets(e *env, variables []string) []string {
	allowed := allowedSecrets(e)
	return slices.DeleteFunc(slices.Clone(variables), func(variable string) bool {
		return !slices.Contains(allowed, model.VariableName(variable))
	})
}

// secretIn returns the name of a secret whose value a variable holds, if any.
func secretIn(variable string, secrets []string) string {
	// A shorter value turns up in others by chance.
	const shortest = 4
	_, whole, _ := strings.Cut(variable, "=")
	for _, secret := range secrets {
		name, value, _ := strings.Cut(secret, "=")
		value = strings.TrimSpace(value)
		if len(value) >= shortest && (strings.Contains(whole, value) || strings.Contains(whole, url.QueryEscape(value))) {
			return name
		}
	}
	return ""
}

// flagVariables returns those of --env-file and --env, as KEY=VALUE.
func flagVariables(ctx context.Context, lists listFlags) (variables []string, err error) {
	for _, file := range lists.addTo("env-file", nil) {
		if err := workspace.RefuseLinkOut(ctx, file); err != nil {
			return nil, err
		}
		inFile, err := readEnvFile(file)
		if err != nil {
			return nil, err
		}
		variables = append(variables, inFile...)
	}
	for _, variable := range lists.addTo("env", nil) {
		if !config.IsVariable(variable) {
			return nil, usageError("--env does not begin with a variable's name", "Give KEY=VALUE, or KEY for its value here.")
		}
		whole, isSet := withValue(variable)
		if !isSet {
			return nil, usageError("--env names "+variable+", which is not set here", "Export it, or give KEY=VALUE.")
		}
		variables = append(variables, whole)
	}
	return variables, nil
}

// withValue gives a bare KEY its value in the user's environment.
func withValue(variable string) (string, bool) {
	if strings.Contains(variable, "=") {
		return variable, true
	}
	value, isSet := os.LookupEnv(variable)
	return variable + "=" + value, isSet
}

func readEnvFile(name string) ([]string, error) {
	const limit, remedy = units.MiB, "Name a file with lines of KEY=value."
	file, err := os.Open(name) //nolint:gosec // the user asked for it
	if err != nil {
		return nil, problem.Wrap(err, "cannot read the variables", remedy)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, problem.Wrap(err, "cannot read the variables", remedy)
	}
	if len(content) > limit {
		return nil, problem.New(name+" is larger than 1 MiB", remedy)
	}
	return config.ParseEnvFile(name, content)
}

func allowedSecrets(e *env) []string {
	return e.loader.lists.addTo("allow-secret", e.config.AllowedSecrets)
}

// addVariables sets some variables of the settings', and then those of the flags. A secret's value is only for this run.
func addVariables(ctx context.Context, e *env, sandbox *api.Sandbox, usual []string) error {
	flagged, err := flagVariables(ctx, e.loader.lists)
	if err != nil {
		return err
	}
	added := lastOfEach(slices.Concat(usual, flagged))
	replaced := func(variable string) bool {
		return e.loader.lists.drops("env") || slices.Contains(model.VariableNames(added), model.VariableName(variable))
	}
	kept := &sandbox.Environment
	kept.Variables = slices.DeleteFunc(slices.Clone(kept.Variables), replaced)
	kept.SecretNames = slices.DeleteFunc(slices.Clone(kept.SecretNames), replaced)
	for _, name := range kept.SecretNames {
		e.console.Notice(fmt.Sprintf("the session had the secret %s, which forge does not keep. "+
			"`--env %[1]s --allow-secret %[1]s` gives it again", name))
	}
	var refused, reasons []string
	for _, variable := range added {
		name := model.VariableName(variable)
		switch {
		case !utf8.ValidString(variable) || strings.ContainsRune(variable, 0):
			return problem.New("the value of "+name+" is not UTF-8 text", "Put it in a file, and give that with --copy.")
		case reservedVariable().MatchString(name):
			e.console.Notice(name + " is left out, because forge sets it in a sandbox")
		case slices.Contains(allowedSecrets(e), name):
			kept.SecretNames, sandbox.Given.Secrets = append(kept.SecretNames, name), append(sandbox.Given.Secrets, variable)
		default:
			if reason := bring.CheckVariable(variable); reason != nil {
				refused, reasons = append(refused, name), append(reasons, fmt.Sprintf("%s looks like a secret: %v", name, reason))
			}
			kept.Variables = append(kept.Variables, variable)
		}
	}
	if len(refused) > 0 {
		return refuseSecrets(refused, reasons)
	}
	// A value that a later one has replaced may still be part of another variable.
	spreadSecrets(e, sandbox, namedSecrets(e, slices.Concat(usual, flagged)))
	if len(strings.Join(slices.Concat(kept.Variables, sandbox.Given.Secrets), "")) > config.MaxVariables {
		return problem.New(fmt.Sprintf("the variables come to more than %d KiB", config.MaxVariables/units.KiB),
			"Put the large ones in a file, and give that with --copy.")
	}
	return nil
}

// spreadSecrets makes a secret of each variable that holds the value of one.
func spreadSecrets(e *env, sandbox *api.Sandbox, secrets []string) {
	kept := &sandbox.Environment
	var plain []string
	for _, variable := range kept.Variables {
		held := secretIn(variable, secrets)
		if held == "" {
			plain = append(plain, variable)
			continue
		}
		name := model.VariableName(variable)
		e.console.Notice(name + " is handled as a secret, because it holds the value of " + held)
		kept.SecretNames, sandbox.Given.Secrets = append(kept.SecretNames, name), append(sandbox.Given.Secrets, variable)
	}
	kept.Variables = plain
}

// lastOfEach keeps the last value for each name.
func lastOfEach(variables []string) (last []string) {
	seen := map[string]bool{}
	for _, variable := range slices.Backward(variables) {
		if name := model.VariableName(variable); !seen[name] {
			seen[name], last = true, append(last, variable)
		}
	}
	slices.Reverse(last)
	return last
}

func refuseSecrets(names, reasons []string) error {
	const shown = 10
	if more := len(names) - shown; more > 0 {
		names, reasons = names[:shown], append(reasons[:shown], fmt.Sprintf("and %d more", more))
	}
	return problem.New(strings.Join(reasons, "; "), "The agent could send it to its model, or put it in a PR. "+
		"Leave it out, or insist with `--allow-secret "+strings.Join(names, " --allow-secret ")+"`.")
}

package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/sandbox/service"
)

// addSandboxFlags adds the flags that describe a sandbox. newSandbox and inheritSandbox act on them.
func addSandboxFlags(cmd *cobra.Command) {
	for _, flag := range []struct{ name, key, usage string }{
		{"image", "FORGE_AGENT_IMAGE", "put the agent on this `image`, in place of a detected toolchain"},
		{"toolchain", "FORGE_TOOLCHAIN", "the sandbox's `languages`, such as node@22,python@3.13,java; auto (default) or none. browser adds Chromium"},
		{"setup", "FORGE_SETUP", "what installs the dependencies, once: auto, none or a `command` (default: forge asks)"},
		{"memory", "FORGE_AGENT_MEM_LIMIT", "the sandbox's memory limit, as a `size` (default 4g)"},
		{"cpus", "FORGE_AGENT_CPUS", "the sandbox's CPU limit, in `cores` (default: all but one, and at least two)"},
	} {
		addSettingFlag(cmd, flag.name, flag.key, flag.usage)
	}
	addListFlag(cmd, "package", "add a program or a library, by its `name`")
	addListFlag(cmd, "service", "run a service, by its `name`: one of the Compose file's, all, none, or one such as postgres@17")
	addListFlag(cmd, "env", "set a `variable`: KEY=VALUE, or KEY for its value here")
	addListFlag(cmd, "env-file", "set the variables of a `file`")
	addListFlag(cmd, "copy", "copy in a file or a folder that git ignores, by its `path`")
	addListFlag(cmd, "allow-secret", "let in the variable or the copied file with this `name`, though it looks like a secret")
	_ = cmd.RegisterFlagCompletionFunc("service", oneOf(append(service.KnownNames(), allServices, config.None)...))
	_ = cmd.RegisterFlagCompletionFunc("toolchain", oneOf(append(model.Toolchains(), config.Auto, config.None)...))
}

// addsToList is the annotation of a flag that can be repeated, and adds to a setting's list or to a session's.
const addsToList = "list"

func addListFlag(cmd *cobra.Command, name, usage string) {
	cmd.Flags().StringArray(name, nil, usage)
	_ = cmd.Flags().SetAnnotation(name, addsToList, []string{name})
}

// listFlags holds the values of those on the command line, by the flag's name.
type listFlags map[string][]string

// drops reports whether a flag says none, which empties the list that it adds to.
func (f listFlags) drops(name string) bool { return slices.Contains(f[name], config.None) }

// addTo returns a list with a flag's values after it.
func (f listFlags) addTo(name string, list []string) []string {
	if f.drops(name) {
		list = nil
	}
	return slices.Concat(list, slices.DeleteFunc(slices.Clone(f[name]), func(value string) bool { return value == config.None }))
}

// addPackages returns a list with those of --package.
func (f listFlags) addPackages(list []string) ([]string, error) {
	if f["package"] == nil {
		return list, nil
	}
	packages, err := model.ParsePackages(strings.Join(f.addTo("package", list), ","))
	if err != nil {
		return nil, usageError("--package is "+strings.Join(f["package"], ","), "Give "+err.Error()+".")
	}
	return packages, nil
}

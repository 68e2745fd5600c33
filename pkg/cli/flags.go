package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"forge/pkg/api"
	"forge/pkg/config"
)

// settingKey is the annotation of a flag that overrides a setting, and holds that setting's key.
const settingKey = "setting"

// addSettingFlag adds a flag that overrides a setting. A run function finds its value in env.config.
func addSettingFlag(cmd *cobra.Command, name, key, usage string) {
	cmd.Flags().String(name, "", usage)
	_ = cmd.Flags().SetAnnotation(name, settingKey, []string{key})
}

// settingFlags holds those on the command line, by the flag's name.
type settingFlags map[string]config.Entry

func (f settingFlags) has(name string) bool    { return f[name].Key != "" }
func (f settingFlags) entries() []config.Entry { return slices.Collect(maps.Values(f)) }

// readSettingFlags refuses a bad value as a fault of usage, before any other source of settings is read.
func (l *loader) readSettingFlags(cmd *cobra.Command) error {
	l.flags, l.lists = settingFlags{}, listFlags{}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if key := optional(flag.Annotations[settingKey]); key != "" {
			l.flags[flag.Name] = config.Entry{Key: key, Value: flag.Value.String(), Source: "--" + flag.Name}
		}
		if list, repeats := flag.Value.(pflag.SliceValue); repeats && flag.Annotations[addsToList] != nil {
			l.lists[flag.Name] = list.GetSlice()
		}
	})
	if _, err := config.Load(l.flags.entries(), nil); err != nil {
		return misuse(err)
	}
	if _, _, err := l.lists.addServices(nil); err != nil {
		return err
	}
	_, err := l.lists.addPackages(nil)
	return err
}

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

type reportOptions struct{ json bool }

// newReportCommand makes a command that takes no argument, and no flag but --json.
func newReportCommand(name, short string, l *loader, needs needs, run runFunc[reportOptions]) *cobra.Command {
	var o reportOptions
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: runE(l, needs, &o, run)}
	addJSONFlag(cmd, &o.json)
	return cmd
}

func addAtFlag(cmd *cobra.Command, at *string) {
	cmd.Flags().StringVar(at, "at", "", "take the checkpoint with this `id`, and not the newest")
}

// takeSession has a command take [SESSION], which the shell completes with the wanted ones.
func takeSession(cmd *cobra.Command, l *loader, name *string, wanted func(api.SessionState) bool) {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.ValidArgsFunction = firstOnly(sessionNames(l, wanted))
	cmd.PreRun = func(_ *cobra.Command, args []string) { *name = optional(args) }
}

// takeNumber returns the PreRunE of a command that takes an item's number.
func takeNumber(id *int64) cobraFunc {
	return func(_ *cobra.Command, args []string) (err error) {
		*id, err = parseNumber(args)
		return err
	}
}

// splitAtDash returns the arguments before and after --.
func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// sessionThenArgs accepts [SESSION] [-- ARGS].
func sessionThenArgs(cmd *cobra.Command, args []string) error {
	before, _ := splitAtDash(cmd, args)
	return cobra.MaximumNArgs(1)(cmd, before)
}

// cutSession takes the first of two or more arguments as the session.
func cutSession(args []string) (session string, rest []string) {
	if len(args) > 1 {
		return args[0], args[1:]
	}
	return "", args
}

// optional returns the one value that there may be.
func optional(values []string) string { return cmp.Or(values...) }

// parseNumber reads an item's number, with or without its #. No argument gives 0.
func parseNumber(args []string) (int64, error) {
	if len(args) == 0 {
		return 0, nil
	}
	number, err := strconv.ParseInt(strings.TrimPrefix(args[0], "#"), 10, 64)
	if err != nil || number < 1 {
		return 0, usageError(fmt.Sprintf("%q is not the number of a PR or an issue", args[0]), "See `forge list`.")
	}
	return number, nil
}

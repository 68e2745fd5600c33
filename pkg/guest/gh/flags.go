package gh

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"forge/pkg/model"
)

// Why a flag is refused.
const (
	noBrowser  = "gh has no browser to open here. Leave it out."
	noEditor   = "Give the text with --body or --body-file."
	usersChore = "Labels, assignees, milestones and projects are the user's to set. Leave it out, or say it in the body."
	noReviewer = "The user reviews every PR. Leave it out."
)

// declare makes the command's flags, and returns what acts on them.
func (c *call) declare() func() error {
	c.flags = pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	c.flags.SetOutput(io.Discard)
	group, _, _ := strings.Cut(c.name, " ")
	c.kind = model.ItemKind(group)
	if c.kind == model.PullRequest || c.kind == model.Issue {
		c.flags.StringVarP(&c.repo, "repo", "R", "", "read from `OWNER/REPO` on GitHub")
	}
	return c.prepare(c)
}

func (c *call) parse(args []string) error {
	err := c.flags.Parse(args)
	if refused, ok := errors.AsType[*refusedFlag](err); ok {
		return refused
	}
	if errors.Is(err, pflag.ErrHelp) {
		return err
	}
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok && missing.GetFlag().Name == "json" {
		return fmt.Errorf("gh: give --json one or more of these fields, with commas between:%s", listed(missing.GetFlag().Annotations[fieldsNote]))
	}
	if err != nil {
		return fmt.Errorf("gh: %w\n\n%s", err, c.help())
	}
	if c.flags.NArg() > c.maxArgs {
		return fmt.Errorf("gh: unexpected argument %q. Put quotes around a value that has spaces", c.flags.Arg(c.maxArgs))
	}
	c.repo = cmp.Or(c.repo, os.Getenv("GH_REPO"))
	return nil
}

func (c *call) help() string {
	text := fmt.Sprintf("%s.\n\nUsage: %s [flags]\n\nThe flags that work here:\n%s",
		c.summary, strings.TrimSpace("gh "+c.name+" "+c.operand), c.flags.FlagUsages())
	if flag := c.flags.Lookup("json"); flag != nil {
		text += "\nFields for --json: " + strings.Join(flag.Annotations[fieldsNote], ", ")
	}
	return strings.TrimSpace(text)
}

func listed(names []string) string { return "\n  " + strings.Join(names, "\n  ") }

// refusedFlag is a flag of the real program that cannot work here. It is also the error of using it.
type refusedFlag struct{ name, advice string }

func (f *refusedFlag) Set(string) error { return f }
func (f *refusedFlag) String() string   { return "" }
func (f *refusedFlag) Type() string     { return "refused" }
func (f *refusedFlag) Error() string {
	return fmt.Sprintf("gh: --%s is not available here. %s", f.name, f.advice)
}

// refuse declares flags, each as "name" or "name,n", that fail with advice.
func (c *call) refuse(advice string, flags ...string) {
	for _, spec := range flags {
		name, short, _ := strings.Cut(spec, ",")
		flag := c.flags.VarPF(&refusedFlag{name, advice}, name, short, "")
		flag.Hidden, flag.NoOptDefVal = true, "true"
	}
}

// bodyFlags declares --body, --body-file and --attach. What it returns gives the text, or nil if there is none.
func (c *call) bodyFlags() func() (*string, error) {
	body := c.flags.StringP("body", "b", "", "the `TEXT`, in Markdown")
	file := c.flags.StringP("body-file", "F", "", "take the text from `FILE`, where - is standard input")
	c.flags.StringArrayVar(&c.attachments, "attach", nil, "show the picture in `FILE`, a PNG, JPEG or GIF. FILE#TEXT gives it a description")
	return func() (*string, error) {
		switch err := c.atMostOne("body", "body-file"); {
		case err != nil:
			return nil, err
		case c.flags.Changed("body"):
			return body, nil
		case !c.flags.Changed("body-file"):
			return nil, nil
		case *file == "-":
			content, err := io.ReadAll(c.stdin)
			return new(string(content)), err
		}
		content, err := os.ReadFile(*file)
		if err != nil {
			return nil, fmt.Errorf("gh: cannot read the --body-file: %w", err)
		}
		return new(string(content)), nil
	}
}

func (c *call) atMostOne(names ...string) error {
	if given := slices.DeleteFunc(names, func(name string) bool { return !c.flags.Changed(name) }); len(given) > 1 {
		return fmt.Errorf("gh: give only one of --%s", strings.Join(given, " and --"))
	}
	return nil
}

// oneOf returns a flag's value in lower case, if it is among allowed.
func oneOf(flag, value string, allowed ...string) (string, error) {
	if lower := strings.ToLower(value); slices.Contains(allowed, lower) {
		return lower, nil
	}
	return "", fmt.Errorf("gh: --%s cannot be %q. Give one of: %s", flag, value, strings.Join(allowed, ", "))
}

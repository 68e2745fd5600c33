package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"forge/pkg/api"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/usertext"
	"forge/pkg/workstation/control"
)

type issueOptions struct {
	api.IssueRequest
	bodyFile string
}

func newIssueCommand(l *loader) *cobra.Command {
	var o issueOptions
	create := &cobra.Command{
		Use:   "create -t TITLE [-b BODY | -F FILE]",
		Short: "Open an issue in the forge, and print its number",
		Long: "Open an issue in the forge, and print its number.\n" +
			"`forge auto N` then has an agent work on it. Nothing goes to GitHub.",
		Example: "  forge issue create -t \"Cache the index\" -b \"It is read again for each query.\"\n" +
			"  forge issue create -t \"The build fails\" -F build.log",
		Args:    cobra.NoArgs,
		PreRunE: o.parse,
		RunE:    runE(l, needs{repository: true, engine: true}, &o, runIssueCreate),
	}
	create.Flags().StringVarP(&o.Title, "title", "t", "", "the issue's `title`")
	create.Flags().StringVarP(&o.Body, "body", "b", "", "the `text` of its body")
	create.Flags().StringVarP(&o.bodyFile, "body-file", "F", "", "read the body from this `file`, or with - from standard input")
	create.MarkFlagsMutuallyExclusive("body", "body-file")
	_ = create.MarkFlagFilename("body-file")

	cmd := &cobra.Command{
		Use:   "issue",
		Short: "Open an issue for an agent to work on",
		Args:  noCommand,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(create)
	return cmd
}

func (o *issueOptions) parse(cmd *cobra.Command, _ []string) (err error) {
	// A fault of the title is told before anyone types a body. As in -p, a lone - is standard input.
	if err := o.Check(); err != nil {
		return misuse(err)
	}
	if o.Body == "-" {
		o.bodyFile = "-"
	}
	if o.bodyFile == "" && !cmd.Flags().Changed("body-file") {
		return nil
	}
	if o.Body, err = readBody(cmd.InOrStdin(), o.bodyFile); err != nil {
		return misuse(problem.Wrap(err, "cannot read the body", "Give -F a file, or - for standard input."))
	}
	if err := o.Check(); err != nil {
		return misuse(err)
	}
	return nil
}

// readBody stops a little past the longest body, so that Check refuses a longer one.
func readBody(from io.Reader, path string) (string, error) {
	if path != "-" {
		file, err := os.Open(path) // #nosec G304 -- the user names it
		if err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }()
		from = file
	}
	const limit = (model.MaxBody + 3) * utf8.UTFMax
	saved, err := io.ReadAll(io.LimitReader(from, limit))
	if err != nil {
		return "", err
	}
	text, err := usertext.Decode(saved)
	if len(saved) == limit {
		text = strings.ToValidUTF8(text, "?") // The cut may be inside a character.
	}
	return text, err
}

func runIssueCreate(ctx context.Context, e *env, o issueOptions) error {
	item, err := control.Call(ctx, e.link, api.CreateIssue, o.IssueRequest)
	if err != nil {
		return err
	}
	e.console.Notice(fmt.Sprintf("opened %s. Next: forge auto %d", itemName(item), item.ID))
	return e.console.Print(fmt.Sprintln(item.ID))
}

// Package gh is the `gh` command inside a sandbox. It takes the arguments that agents give to GitHub's CLI,
// and acts on the forge through the door.
package gh

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/pflag"

	"forge/pkg/internal/guestapi"
)

const usage = `This gh works on the session's forge, not on GitHub. It needs no login.

  gh pr create --title T --body B [--body-file F] [--base B] [--head H] [--draft] [--fill]
  gh issue create --title T --body B
  gh pr|issue list [--state open|closed|all] [--json FIELDS]
  gh pr|issue view [N] [--json FIELDS]
  gh pr|issue edit [N] [--title T] [--body B] [--base B]
  gh pr|issue comment [N] --body B

A person reviews and merges the work.`

// command is one invocation.
type command struct {
	kind   guestapi.ItemKind
	flags  *pflag.FlagSet
	args   []string
	stdin  io.Reader
	stdout io.Writer
}

// Run runs gh with args.
func Run(args []string, stdin io.Reader, stdout io.Writer) error {
	line := strings.Join(args, " ")
	switch line {
	case "", "help", "-h", "--help", "--version", "auth status", "pr --help", "issue --help":
		_, err := fmt.Fprintln(stdout, usage)
		return err
	}
	c := &command{kind: guestapi.ItemKind(args[0]), flags: pflag.NewFlagSet("gh", pflag.ContinueOnError), stdin: stdin, stdout: stdout}
	c.flags.SetOutput(io.Discard)
	verbs := map[string]func() error{"create": c.create, "list": c.list, "view": c.view, "edit": c.edit, "comment": c.comment}
	if len(args) < 2 || verbs[args[1]] == nil || (c.kind != guestapi.PullRequest && c.kind != guestapi.Issue) {
		return fmt.Errorf("gh: %q is not available here.\n\n%s", line, usage)
	}
	c.args = args[2:]
	err := verbs[args[1]]()
	if errors.Is(err, pflag.ErrHelp) {
		_, err = fmt.Fprintln(stdout, usage)
	}
	return err
}

// parse reads the flags, and allows up to maxArgs other arguments.
func (c *command) parse(maxArgs int) error {
	if err := c.flags.Parse(c.args); err != nil {
		return fmt.Errorf("gh: %w\n\n%s", err, usage)
	}
	if c.flags.NArg() > maxArgs {
		return fmt.Errorf("gh: unexpected argument %q. Put quotes around a value that has spaces", c.flags.Arg(maxArgs))
	}
	return nil
}

// request calls the door. A refusal's text is the error.
func request[Out, In any](method, path string, in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	req, err := http.NewRequest(method, guestapi.DoorURL+guestapi.ItemsPath+path, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return out, err
	}
	defer func() { _ = res.Body.Close() }()
	if res.StatusCode != http.StatusOK {
		refusal, _ := io.ReadAll(res.Body)
		return out, errors.New(strings.TrimSpace(string(refusal)))
	}
	err = json.NewDecoder(res.Body).Decode(&out)
	return out, err
}

func get[Out any](path string) (Out, error) {
	return request[Out](http.MethodGet, path, struct{}{})
}

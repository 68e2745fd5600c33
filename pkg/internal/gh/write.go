package gh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"forge/pkg/internal/git"
	"forge/pkg/internal/guestapi"
)

func (c *command) create() error {
	draft := guestapi.Draft{Kind: c.kind}
	c.flags.StringVarP(&draft.Title, "title", "t", "", "")
	c.flags.StringVarP(&draft.Base, "base", "B", "", "")
	c.flags.StringVarP(&draft.Head, "head", "H", "", "")
	isDraft, fill := c.flags.BoolP("draft", "d", false, ""), c.flags.BoolP("fill", "f", false, "")
	body, err := c.parseWithBody(0)
	if err != nil {
		return err
	}
	if body != nil {
		draft.Body = *body
	}
	if *fill {
		message, err := git.Runner{}.Output(context.Background(), "log", "-1", "--format=%s%x00%b", "--end-of-options", cmp.Or(draft.Head, "HEAD"), "--")
		if err != nil {
			return err
		}
		subject, rest, _ := strings.Cut(message, "\x00")
		draft.Title, draft.Body = cmp.Or(draft.Title, subject), cmp.Or(draft.Body, rest)
	}
	if draft.Title == "" {
		return errors.New("gh: give a --title and a --body")
	}
	if *isDraft {
		draft.Title = guestapi.DraftPrefix + draft.Title
	}
	if c.kind == guestapi.PullRequest && draft.Head == "" {
		if draft.Head, err = currentBranch(); err != nil {
			return err
		}
		// GitHub's CLI would offer to push at a prompt, which an agent cannot answer.
		if err := (git.Runner{}).Run(context.Background(), "push", "--quiet", "--set-upstream", "origin", "HEAD"); err != nil {
			return err
		}
	}
	return c.printURL(request[guestapi.Item](http.MethodPost, "", draft))
}

func (c *command) edit() (err error) {
	var edit guestapi.Edit
	c.flags.StringVarP(&edit.Title, "title", "t", "", "")
	c.flags.StringVarP(&edit.Base, "base", "B", "", "")
	if edit.Body, err = c.parseWithBody(1); err != nil {
		return err
	}
	path, err := c.itemPath()
	if err != nil {
		return err
	}
	return c.printURL(request[guestapi.Item](http.MethodPatch, path, edit))
}

func (c *command) comment() error {
	body, err := c.parseWithBody(1)
	if err != nil {
		return err
	}
	if body == nil {
		return errors.New("gh: give the comment with --body")
	}
	path, err := c.itemPath()
	if err != nil {
		return err
	}
	return c.printURL(request[guestapi.Item](http.MethodPost, path+"/comments", guestapi.Comment{Body: *body}))
}

// parseWithBody parses the flags, and returns the text of --body or --body-file, or nil for neither.
func (c *command) parseWithBody(maxArgs int) (*string, error) {
	body, file := c.flags.StringP("body", "b", "", ""), c.flags.StringP("body-file", "F", "", "")
	if err := c.parse(maxArgs); err != nil || (*file == "" && !c.flags.Changed("body")) {
		return nil, err
	}
	switch *file {
	case "":
		return body, nil
	case "-":
		content, err := io.ReadAll(c.stdin)
		return new(string(content)), err
	}
	content, err := os.ReadFile(*file)
	return new(string(content)), err
}

func (c *command) printURL(item guestapi.Item, err error) error {
	if err == nil {
		_, err = fmt.Fprintln(c.stdout, item.URL)
	}
	return err
}

func currentBranch() (string, error) {
	branch, err := git.Runner{}.Output(context.Background(), "branch", "--show-current")
	if err == nil && branch == "" {
		return "", errors.New("gh: HEAD is not on a branch. Make one with `git switch -c NAME`")
	}
	return branch, err
}

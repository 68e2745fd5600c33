package gh

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

func edit(c *call) func() error {
	var change guestapi.Edit
	c.flags.StringVarP(&change.Title, "title", "t", "", "the new `TITLE`")
	readBody := c.bodyFlags()
	c.refuse(usersChore, "add-assignee", "add-label", "add-project", "milestone,m", "remove-assignee", "remove-label", "remove-milestone", "remove-project")
	if c.kind == model.PullRequest {
		c.flags.StringVarP(&change.Base, "base", "B", "", "another `BRANCH` of the user's to merge into")
		c.refuse(noReviewer, "add-reviewer", "remove-reviewer")
	}
	return func() (err error) {
		if change.Body, err = readBody(); err != nil {
			return err
		}
		for name, value := range map[string]string{"title": change.Title, "base": change.Base} {
			if c.flags.Changed(name) && strings.TrimSpace(value) == "" {
				return fmt.Errorf("gh: --%s cannot be empty. Leave it out to keep the old one", name)
			}
		}
		if change == (guestapi.Edit{}) && len(c.attachments) == 0 {
			return errors.New("gh: say what to change, with --title, --body, --body-file or --attach")
		}
		for i := range max(c.flags.NArg(), 1) {
			_, item, err := c.findToChange(c.flags.Arg(i))
			if err != nil {
				return err
			}
			if err := c.printURL(c.apply(item, change)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *call) apply(before guestapi.Item, change guestapi.Edit) (guestapi.Item, error) {
	if change.Body != nil || len(c.attachments) > 0 {
		body, err := c.attach(*cmp.Or(change.Body, &before.Body))
		if err != nil {
			return before, err
		}
		change.Body = &body
	}
	after, err := write(http.MethodPatch, fmt.Sprintf("/%d", before.Number), change)
	if err == nil && before.Decision == guestapi.Approved && after.Decision != guestapi.Approved {
		c.err.linef("! #%d was approved as it stood, so the user has to approve it again", before.Number)
	}
	return after, err
}

func ready(c *call) func() error {
	undo := c.flags.Bool("undo", false, "make it a draft again")
	return func() error {
		s, pull, err := c.findToChange(c.flags.Arg(0))
		if err != nil {
			return err
		}
		state := "ready for review"
		if *undo {
			state = "a draft"
		}
		if pull.State == opened && pull.IsDraft == *undo {
			c.err.linef("! Pull request %s#%d is already %s", s.name(), pull.Number, state)
			return nil
		}
		if _, err = c.apply(pull, guestapi.Edit{IsDraft: undo}); err == nil {
			c.err.linef("✓ Pull request %s#%d is now %s", s.name(), pull.Number, state)
		}
		return err
	}
}

func closeItem(c *call) func() error {
	words, reason := c.flags.StringP("comment", "c", "", "say this `TEXT` in closing"), new("")
	if c.kind == model.PullRequest {
		c.refuse("A session deletes no branch of the forge. Leave it out.", "delete-branch,d")
	} else {
		reason = c.flags.StringP("reason", "r", "", "the `REASON`, which goes into the closing comment: completed, not planned or duplicate")
		c.refuse("Name the other issue with --comment.", "duplicate-of")
	}
	return func() error {
		if c.flags.Arg(0) == "" {
			return fmt.Errorf("gh: say which %s to close, by its number", noun(c.kind))
		}
		if c.flags.Changed("reason") {
			why, err := oneOf("reason", *reason, "completed", "not planned", "duplicate")
			if err != nil {
				return err
			}
			*words = strings.TrimSpace(*words + "\n\nClosed as " + why + ".")
		}
		s, item, err := c.findToChange(c.flags.Arg(0))
		if err != nil {
			return err
		}
		name := fmt.Sprintf("%s %s#%d (%s)", noun(c.kind), s.name(), item.Number, oneLine(item.Title))
		switch {
		case item.State == merged:
			return fmt.Errorf("gh: %s is merged, and cannot be closed", name)
		case item.State == closed && *words != "":
			return fmt.Errorf("gh: %s is already closed, so nothing was said. Use `gh %s comment`", name, c.kind)
		case item.State == closed:
			c.err.linef("! The %s is already closed", name)
			return nil
		}
		if *words, err = c.attach(*words); err != nil {
			return err
		}
		if _, err = write(http.MethodPost, fmt.Sprintf("/%d/close", item.Number), guestapi.Comment{Body: *words}); err == nil {
			c.err.linef("✓ Closed %s", name)
		}
		return err
	}
}

func comment(c *call) func() error {
	readBody := c.bodyFlags()
	c.refuse(noEditor, "editor,e")
	c.refuse(noBrowser, "web,w")
	c.refuse("A comment stays as it was made. Add another.", "edit-last", "delete-last", "create-if-none", "yes")
	return func() error {
		body, err := readBody()
		if err != nil {
			return err
		}
		if body == nil && len(c.attachments) == 0 {
			return errors.New("gh: give the comment with --body or --body-file")
		}
		s, item, err := c.find(c.flags.Arg(0))
		if s.remote != "" {
			return s.writable()
		}
		if err != nil {
			return err
		}
		text, err := c.attach(*cmp.Or(body, new("")))
		if err != nil {
			return err
		}
		return c.printURL(write(http.MethodPost, fmt.Sprintf("/%d/comments", item.Number), guestapi.Comment{Body: text}))
	}
}

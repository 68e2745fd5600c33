package gh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// draftFlags declares what both kinds of item share. What it returns completes draft, and finds the forge.
func (c *call) draftFlags(draft *model.Draft) func() (source, error) {
	c.flags.StringVarP(&draft.Title, "title", "t", "", "the `TITLE`")
	readBody := c.bodyFlags()
	c.refuse(usersChore, "assignee,a", "label,l", "milestone,m", "project,p")
	c.refuse(noEditor, "editor,e", "recover")
	c.refuse(noBrowser, "web,w")
	return func() (source, error) {
		body, err := readBody()
		if err != nil {
			return source{}, err
		}
		draft.Kind, draft.Body = c.kind, *cmp.Or(body, new(""))
		s, err := open(c.repo)
		return s, cmp.Or(err, s.writable())
	}
}

func createIssue(c *call) func() error {
	var draft model.Draft
	complete := c.draftFlags(&draft)
	c.refuse(noEditor, "template,T")
	return func() error {
		if _, err := complete(); err != nil {
			return err
		}
		if strings.TrimSpace(draft.Title) == "" {
			return errors.New("gh: give a --title and a --body")
		}
		return c.printURL(c.create(draft))
	}
}

func createPull(c *call) func() error {
	var draft model.Draft
	complete := c.draftFlags(&draft)
	c.flags.StringVarP(&draft.Base, "base", "B", "", "the user's `BRANCH` to merge into, if not the one that the session started from")
	c.flags.StringVarP(&draft.Head, "head", "H", "", "a `BRANCH` that is pushed already, in place of the current one")
	c.flags.BoolVarP(&draft.IsDraft, "draft", "d", false, "open it as a draft")
	dryRun := c.flags.Bool("dry-run", false, "show the PR, and neither push nor open it")
	fills := c.flags.BoolP("fill", "f", false, "make the title and body from the commits")
	fillsFirst := c.flags.Bool("fill-first", false, "make them from the oldest commit alone")
	fillsVerbose := c.flags.Bool("fill-verbose", false, "like --fill, with each commit's whole message")
	template := c.flags.StringP("template", "T", "", "take the body from the repository's template `FILE`")
	c.refuse(noReviewer, "reviewer,r")
	c.refuse("The user can always edit a PR. Leave it out.", "no-maintainer-edit")
	return func() error {
		wantsFill := *fills || *fillsFirst || *fillsVerbose
		if err := c.atMostOne("fill", "fill-first", "fill-verbose"); wantsFill && err != nil {
			return err
		}
		if err := c.atMostOne("template", "body", "body-file"); *template != "" && err != nil {
			return err
		}
		s, err := complete()
		if err != nil {
			return err
		}
		isCurrent := draft.Head == ""
		draft.Head = s.ownBranch(draft.Head)
		if isCurrent {
			if draft.Head, err = currentBranch(); err != nil {
				return err
			}
		}
		if draft.Base == "" || draft.Base == s.Local {
			draft.Base = s.Base
		}
		if draft.Head == draft.Base && !s.Plan {
			return fmt.Errorf("gh: %s is the user's branch, which a PR goes into. Make your own with `git switch -c NAME`", draft.Base)
		}
		if wantsFill {
			if err := c.fill(&draft, fillStyle{*fillsFirst, *fillsVerbose}, isCurrent); err != nil {
				return err
			}
		}
		if *template != "" {
			if draft.Body, err = namedTemplate(*template); err != nil {
				return err
			}
		}
		switch {
		case strings.TrimSpace(draft.Title) == "":
			return errors.New("gh: give a --title and a --body, or --fill")
		case *dryRun:
			c.out.linef("Would have created a Pull Request with:\ntitle:\t%s\ndraft:\t%t\nbase:\t%s\nhead:\t%s\nbody:\n%s",
				oneLine(draft.Title), draft.IsDraft, draft.Base, draft.Head, draft.Body)
			return nil
		case isCurrent && !s.Plan:
			c.err.raw(AdviceOnPush(context.Background(), "HEAD") + UploadLFS(context.Background()))
			// GitHub's CLI would offer to push at a prompt, which an agent cannot answer.
			if _, err := runGit("push", "--quiet", "--set-upstream", "origin", "HEAD"); err != nil {
				return err
			}
		}
		item, err := c.create(draft)
		if err == nil {
			c.err.raw(adviceOnTemplate(draft.Body))
		}
		return c.printURL(item, err)
	}
}

func (c *call) create(draft model.Draft) (item guestapi.Item, err error) {
	if draft.Body, err = c.attach(draft.Body); err != nil {
		return item, err
	}
	return write(http.MethodPost, "", draft)
}

func (c *call) printURL(item guestapi.Item, err error) error {
	if err == nil {
		c.out.linef("%s", item.URL)
	}
	return err
}

// fillStyle says which of the commits' text goes into a PR.
type fillStyle struct{ firstOnly, withBodies bool }

// message is a commit's.
type message struct{ subject, body string }

// fill supplies the title and the body, where no flag has.
func (c *call) fill(draft *model.Draft, style fillStyle, isCurrent bool) error {
	base, err := fetchBranch(draft.Base)
	head := "HEAD"
	if err == nil && !isCurrent {
		head, err = fetchBranch(draft.Head)
	}
	if err != nil {
		return err
	}
	log, err := runGit("log", "--reverse", "--no-show-signature", "-z", "--format=%s%n%b", base+".."+head, "--")
	if err != nil {
		return err
	}
	if log == "" {
		return fmt.Errorf("gh: %s has no commits that %s lacks. Commit your work first", draft.Head, draft.Base)
	}
	var messages []message
	for entry := range strings.SplitSeq(strings.TrimSuffix(log, "\x00"), "\x00") {
		subject, body, _ := strings.Cut(entry, "\n")
		messages = append(messages, message{subject, strings.TrimSpace(body)})
	}
	filled := summarise(draft.Head, messages, style)
	draft.Title = cmp.Or(draft.Title, filled.subject)
	if !c.flags.Changed("body") && !c.flags.Changed("body-file") {
		draft.Body = filled.body
	}
	return nil
}

// summarise takes a branch's messages, oldest first.
func summarise(branch string, messages []message, style fillStyle) message {
	if len(messages) == 1 || style.firstOnly {
		return messages[0]
	}
	var body strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&body, "- **%s**\n", m.subject)
		if style.withBodies && m.body != "" {
			fmt.Fprintf(&body, "  %s\n\n", strings.ReplaceAll(m.body, "\n", "\n  "))
		}
	}
	return message{strings.NewReplacer("-", " ", "_", " ").Replace(branch), strings.TrimSpace(body.String())}
}

package gh

import (
	"errors"
	"fmt"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

func list(c *call) func() error {
	f, states, isDraft := filter{kind: c.kind}, []string{opened, closed, all}, new(false)
	if c.kind == model.PullRequest {
		states = append(states, merged)
		c.flags.StringVarP(&f.head, "head", "H", "", "only those from this `BRANCH`")
		c.flags.StringVarP(&f.base, "base", "B", "", "only those into this `BRANCH`")
		isDraft = c.flags.BoolP("draft", "d", false, "only drafts, or with =false none")
	} else {
		c.flags.StringVarP(&f.milestone, "milestone", "m", "", "only those in the milestone with this `TITLE`")
		c.refuse("Use --search with the name.", "mention")
	}
	state := c.flags.StringP("state", "s", opened, "only those in this `STATE`: "+strings.Join(states, ", "))
	c.flags.StringVarP(&f.author, "author", "A", "", "only those by `LOGIN`, where @me is this session")
	c.flags.StringVarP(&f.assignee, "assignee", "a", "", "only those assigned to `LOGIN`")
	c.flags.StringSliceVarP(&f.labels, "label", "l", nil, "only those with all these `LABELS`")
	query := c.flags.StringP("search", "S", "", "only those whose title or body has these `WORDS`")
	limit := c.flags.IntP("limit", "L", 30, "list at most `N`")
	export := c.exportFlags(itemFields(c.kind))
	c.refuse(noBrowser, "web,w")
	c.refuse("Use --author.", "app")
	return func() (err error) {
		if *limit < 1 {
			return fmt.Errorf("gh: --limit cannot be %d. Give 1 or more", *limit)
		}
		if c.flags.Changed("draft") {
			f.isDraft = isDraft
		}
		if *state, err = oneOf("state", *state, states...); err != nil {
			return err
		}
		// A search may name the state in place of the default.
		if f.state = all; c.flags.Changed("state") {
			f.state = *state
		}
		if err := f.search(*query); err != nil {
			return err
		}
		if f.state == all {
			f.state = *state
		}
		return c.list(f, *limit, export)
	}
}

func (c *call) list(f filter, limit int, export *exporter) error {
	s, err := open(c.repo)
	if err != nil {
		return err
	}
	for _, login := range []*string{&f.author, &f.assignee} {
		if *login == "@me" && s.remote != "" {
			return errors.New("gh: this session is nobody on GitHub, so @me means nothing there. Give a login")
		} else if *login == "@me" {
			*login = s.Login
		}
	}
	items, cut, err := s.items(f, limit)
	if err != nil {
		return err
	}
	if cut {
		c.err.linef("! Only GitHub's newest %d items were looked through", guestapi.GitHubPages*guestapi.GitHubPageSize)
	}
	switch {
	case export.wanted():
		objects, err := export.listed(s, items)
		if err != nil {
			return err
		}
		return emit(export, objects)
	case !c.out.isTerminal:
		c.out.table(each(items, c.plainRow))
	case len(items) == 0:
		c.err.linef("no %ss match in %s", noun(c.kind), s.name())
	default:
		c.out.linef("\nShowing %s in %s\n", count(len(items), noun(c.kind)), s.name())
		heading := []string{"ID", "TITLE", "LABELS", "UPDATED"}
		if c.kind == model.PullRequest {
			heading = []string{"ID", "TITLE", "BRANCH", "CREATED AT"}
		}
		if f.state != opened {
			heading = append(heading, "STATE")
		}
		c.out.table(append([][]string{heading}, each(items, func(item guestapi.Item) []string { return c.terminalRow(item)[:len(heading)] })...))
	}
	return nil
}

func (c *call) plainRow(item guestapi.Item) []string {
	if c.kind == model.PullRequest {
		return []string{fmt.Sprint(item.Number), item.Title, headLabel(item), stateWord(item), timestamp(item.Created)}
	}
	return []string{fmt.Sprint(item.Number), stateWord(item), item.Title, strings.Join(labelNames(item), ", "), timestamp(item.Updated)}
}

func (c *call) terminalRow(item guestapi.Item) []string {
	if c.kind == model.PullRequest {
		return []string{fmt.Sprintf("#%d", item.Number), item.Title, headLabel(item), ago(item.Created), stateWord(item)}
	}
	return []string{fmt.Sprintf("#%d", item.Number), item.Title, strings.Join(labelNames(item), ", "), ago(item.Updated), stateWord(item)}
}

func stateWord(item guestapi.Item) string {
	if item.IsDraft && item.State == opened {
		return "DRAFT"
	}
	return strings.ToUpper(item.State)
}

package gh

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/text/usertext"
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
		f.state = all
		if c.flags.Changed("state") {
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
		c.out.linef("\nShowing %s in %s\n", usertext.Count(len(items), noun(c.kind)), s.name())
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

// The states of an item, and the word for any of them.
const (
	opened = "open"
	closed = "closed"
	merged = "merged"
	all    = "all"
)

// filter chooses items. It runs in the sandbox, so that no text of the agent's goes to GitHub. An empty field passes all.
type filter struct {
	kind                        model.ItemKind
	state                       string
	head, base                  string
	author, assignee, milestone string
	labels                      []string
	isDraft                     *bool
	// phrases are in lower case, and within is title, body or neither.
	phrases []string
	within  string
}

func (f filter) passes(item guestapi.Item) bool {
	among := func(wanted string, values ...string) bool {
		return wanted == "" || slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(wanted, value) })
	}
	text := item.Title + "\n" + item.Body
	if f.within != "" {
		text = map[string]string{"title": item.Title, "body": item.Body}[f.within]
	}
	return item.Kind == f.kind &&
		// As on GitHub, a merged PR is also a closed one.
		(f.state == all || f.state == item.State || (f.state == closed && item.State == merged)) &&
		(f.head == "" || f.head == item.Head || f.head == headLabel(item)) && (f.base == "" || f.base == item.Base) &&
		(f.isDraft == nil || *f.isDraft == item.IsDraft) &&
		among(f.author, item.Author) && among(f.assignee, item.Assignees...) && among(f.milestone, item.Milestone) &&
		!slices.ContainsFunc(f.labels, func(label string) bool { return !among(label, labelNames(item)...) }) &&
		!slices.ContainsFunc(f.phrases, func(phrase string) bool { return !strings.Contains(strings.ToLower(text), phrase) })
}

// search narrows f by a query in GitHub's syntax. A term that would mean something else there is refused.
func (f *filter) search(query string) error {
	for _, term := range regexp.MustCompile(`(?:"[^"]*"?|[^\s"])+`).FindAllString(query, -1) {
		key, value, _ := strings.Cut(term, ":")
		value = strings.ReplaceAll(value, `"`, "")
		named := map[string]*string{"author": &f.author, "assignee": &f.assignee, "milestone": &f.milestone, "head": &f.head, "base": &f.base}[key]
		isOperator := term[0] == '-' || strings.ContainsAny(term, "*()") || slices.Contains([]string{"AND", "OR", "NOT"}, term)
		isSingle := value != "" && !strings.Contains(value, ",")
		switch {
		case strings.HasPrefix(term, `"`), value == "" && !isOperator:
			f.phrases = append(f.phrases, strings.ToLower(strings.ReplaceAll(term, `"`, "")))
		case named != nil && isSingle && *named == "":
			*named = value
		case key == "label" && isSingle:
			f.labels = append(f.labels, value)
		case key == "in" && f.within == "" && (value == "title" || value == "body"):
			f.within = value
		case (key == "is" || key == "state") && (f.state == all || f.state == value) && slices.Contains([]string{opened, closed, merged}, value):
			f.state = value
		case term == "is:draft" && (f.isDraft == nil || *f.isDraft):
			f.isDraft = new(true)
		case term == "is:"+string(f.kind), term == "sort:created-desc": // Every list is that already.
		default:
			return fmt.Errorf("gh: --search cannot use %q here. It takes words, phrases in quotes and label:, "+
				"and one each of in:title, in:body, is:STATE, is:draft, author:, assignee:, milestone:, head: and base: that no other flag gives", term)
		}
	}
	return nil
}

func labelNames(item guestapi.Item) []string {
	return each(item.Labels, func(label model.Label) string { return label.Name })
}

func headLabel(pull guestapi.Item) string {
	if pull.Fork != "" {
		return pull.Fork + ":" + pull.Head
	}
	return pull.Head
}

// each never returns nil, so that an empty list is [] in JSON.
func each[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

package gh

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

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
		isSingle := value != "" && !strings.Contains(value, ",")
		switch {
		case strings.HasPrefix(term, `"`), value == "" && !strings.HasPrefix(term, "-") && !strings.ContainsAny(term, "*()") && !slices.Contains([]string{"AND", "OR", "NOT"}, term):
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

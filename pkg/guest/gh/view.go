package gh

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

func view(c *call) func() error {
	withComments := c.flags.BoolP("comments", "c", false, "show the comments, with reviews and comments on lines")
	export := c.exportFlags(itemFields(c.kind))
	c.refuse(noBrowser, "web,w")
	return func() error {
		parts := []guestapi.Part{guestapi.Remarks, guestapi.Counts}
		if export.wanted() {
			if *withComments && !export.has("comments") {
				export.fields = append(export.fields, "comments")
			}
			parts = export.parts()
		}
		s, item, err := c.find(c.flags.Arg(0), parts...)
		if err != nil {
			return err
		}
		if export.wanted() {
			object, err := export.item(s, item)
			if err != nil {
				return err
			}
			return emit(export, object)
		}
		// A review that says nothing is only the envelope of its comments on lines.
		said := slices.DeleteFunc(slices.Clone(item.Remarks), func(r guestapi.Remark) bool { return r.Review == guestapi.Commented && r.Body == "" })
		switch {
		case c.out.isTerminal:
			c.showAtTerminal(s, item, said, *withComments)
		case *withComments:
			for _, r := range said {
				c.out.properties([][2]string{
					{"author", r.Author}, {"association", strings.ToLower(r.Association)},
					{"edited", fmt.Sprint(r.Edited)}, {"status", cmp.Or(inWords(r.Review), "none")},
				})
				c.out.linef("--\n%s\n--", remarkText(r))
			}
		default:
			c.out.properties(c.properties(item, len(said)))
			c.out.linef("--\n%s", item.Body)
		}
		if !*withComments && len(said) > 0 {
			c.err.linef("Add --comments to read %s.", count(len(said), "comment"))
		}
		return nil
	}
}

// properties keeps the real program's lines and their order, so that grep and head find the same things.
func (c *call) properties(item guestapi.Item, comments int) [][2]string {
	first := [][2]string{{"title", item.Title}, {"state", stateWord(item)}, {"author", item.Author}, {"labels", strings.Join(labelNames(item), ", ")}}
	assignees := [2]string{"assignees", strings.Join(item.Assignees, ", ")}
	last := [][2]string{{"projects", ""}, {"milestone", item.Milestone}, {"number", fmt.Sprint(item.Number)}}
	if c.kind == model.Issue {
		return slices.Concat(first, [][2]string{{"comments", fmt.Sprint(comments)}, assignees}, last)
	}
	return slices.Concat(first, [][2]string{assignees, {"reviewers", reviewers(item)}}, last,
		[][2]string{{"url", item.URL}, {"additions", fmt.Sprint(item.Additions)}, {"deletions", fmt.Sprint(item.Deletions)}})
}

func (c *call) showAtTerminal(s source, item guestapi.Item, said []guestapi.Remark, withComments bool) {
	c.out.linef("%s %s#%d", oneLine(item.Title), s.name(), item.Number)
	state := capital(inWords(stateWord(item)))
	if item.Kind == model.PullRequest {
		c.out.linef("%s • %s, from %s into %s • %s\n+%d -%d", state, item.Author,
			headLabel(item), item.Base, ago(item.Created), item.Additions, item.Deletions)
	} else {
		c.out.linef("%s • %s opened %s • %s", state, item.Author, ago(item.Created), count(len(said), "comment"))
	}
	for _, line := range [][2]string{
		{"Reviewers", reviewers(item)}, {"Assignees", strings.Join(item.Assignees, ", ")},
		{"Labels", strings.Join(labelNames(item), ", ")}, {"Milestone", item.Milestone},
	} {
		if line[1] != "" {
			c.out.linef("%s: %s", line[0], oneLine(line[1]))
		}
	}
	c.out.linef("\n%s\n", indented(cmp.Or(item.Body, "(no description)")))
	if !withComments {
		said = said[max(len(said)-1, 0):]
	}
	for _, r := range said {
		c.out.linef("%s • %s • %s\n\n%s\n", r.Author, cmp.Or(inWords(r.Review), "commented"), ago(r.At), indented(remarkText(r)))
	}
	c.out.linef("%s", item.URL)
}

func remarkText(r guestapi.Remark) string {
	switch {
	case r.Path == "":
		return r.Body
	case r.Resolved:
		return fmt.Sprintf("%s:%d (resolved): %s", r.Path, r.Line, r.Body)
	}
	return fmt.Sprintf("%s:%d: %s", r.Path, r.Line, r.Body)
}

func reviewers(item guestapi.Item) string {
	name := func(r guestapi.Remark) string { return fmt.Sprintf("%s (%s)", r.Author, capital(inWords(r.Review))) }
	return strings.Join(each(latestReviews(item), name), ", ")
}

// latestReviews has one for each reviewer. A review that only comments leaves that person's verdict standing.
func latestReviews(item guestapi.Item) (latest []guestapi.Remark) {
	for _, r := range item.Remarks {
		switch i := slices.IndexFunc(latest, func(earlier guestapi.Remark) bool { return earlier.Author == r.Author }); {
		case r.Review == "" || r.Author == item.Author:
		case i < 0:
			latest = append(latest, r)
		case r.Review != guestapi.Commented || latest[i].Review == guestapi.Commented:
			latest[i] = r
		}
	}
	return latest
}

// decision comes from the supervisor for the forge. GitHub's REST API gives none, so there the reviews decide.
func decision(item guestapi.Item) string {
	states := each(latestReviews(item), func(r guestapi.Remark) string { return r.Review })
	for _, state := range []string{guestapi.ChangesRequested, guestapi.Approved} {
		if item.Decision == "" && slices.Contains(states, state) {
			return state
		}
	}
	return item.Decision
}

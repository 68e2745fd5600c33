package gh

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/text/usertext"
)

func view(c *call) func() error {
	withComments := c.flags.BoolP("comments", "c", false, "show the comments, with reviews and comments on lines")
	export := c.exportFlags(itemFields(c.kind))
	c.refuse(noBrowser, "web,w")
	return func() error {
		parts := []guestapi.Part{guestapi.Remarks, guestapi.Sources, guestapi.Counts}
		if export.wanted() {
			if *withComments && !export.has("comments") {
				export.fields = append(export.fields, "comments")
			}
			if parts = export.parts(); export.has("body", "comments", "reviews", "latestReviews") {
				parts = append(parts, guestapi.Sources)
			}
		}
		s, item, err := c.find(c.flags.Arg(0), parts...)
		if err != nil {
			return err
		}
		c.download(item)
		if export.wanted() {
			c.tellOfAttachments(export, item)
			object, err := export.item(s, item)
			if err != nil {
				return err
			}
			return emit(export, object)
		}
		// A review that says nothing is only the envelope of its comments on lines.
		said := slices.DeleteFunc(slices.Clone(item.Remarks), func(r guestapi.Remark) bool {
			return r.Review == guestapi.Commented && r.Body == "" && len(r.Attachments) == 0
		})
		switch {
		case c.out.isTerminal:
			c.showAtTerminal(s, item, said, *withComments)
		case *withComments:
			for _, file := range item.Attachments {
				c.err.linef("%s, in the description", file.Describe(""))
			}
			for _, r := range said {
				c.out.properties([][2]string{
					{"author", r.Author}, {"association", strings.ToLower(r.Association)},
					{"edited", fmt.Sprint(r.Edited)}, {"status", cmp.Or(inWords(r.Review), "none")},
				})
				c.out.linef("--\n%s\n--", remarkText(r))
			}
		default:
			c.out.properties(c.properties(item, len(said)))
			c.out.linef("--\n%s", withAttachments(item.Body, item.Attachments))
		}
		if !*withComments && len(said) > 0 {
			c.err.linef("Add --comments to read %s.", usertext.Count(len(said), "comment"))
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
		c.out.linef("%s • %s opened %s • %s", state, item.Author, ago(item.Created), usertext.Count(len(said), "comment"))
	}
	for _, line := range [][2]string{
		{"Reviewers", reviewers(item)}, {"Assignees", strings.Join(item.Assignees, ", ")},
		{"Labels", strings.Join(labelNames(item), ", ")}, {"Milestone", item.Milestone},
	} {
		if line[1] != "" {
			c.out.linef("%s: %s", line[0], oneLine(line[1]))
		}
	}
	c.out.linef("\n%s\n", indented(withAttachments(cmp.Or(item.Body, "(no description)"), item.Attachments)))
	if !withComments {
		said = said[max(len(said)-1, 0):]
	}
	for _, r := range said {
		c.out.linef("%s • %s • %s\n\n%s\n", r.Author, cmp.Or(inWords(r.Review), "commented"), ago(r.At), indented(remarkText(r)))
	}
	c.out.linef("%s", item.URL)
}

// tellOfAttachments covers an agent that asks for the body alone, where it finds only a link that leads nowhere.
func (c *call) tellOfAttachments(export *exporter, item guestapi.Item) {
	if export.has("body") && !export.has("attachments") {
		for _, file := range item.Attachments {
			c.err.linef("%s", file.Describe(item.Body))
		}
	}
}

func remarkText(r guestapi.Remark) string {
	text := withAttachments(r.Body, r.Attachments)
	if r.Path == "" {
		return text
	}
	place := fmt.Sprintf("%s:%d", oneLine(r.Path), r.Line)
	if r.Side == guestapi.OldSide {
		place += " (old side)"
	}
	if r.Resolved {
		place += " (resolved)"
	}
	return strings.TrimSuffix(place+": "+text+"\n"+r.AboutLine(), "\n")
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

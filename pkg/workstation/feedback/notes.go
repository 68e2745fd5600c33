package feedback

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/git/inspect"
	"forge/pkg/text/checklog"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/github"
)

// These bound one round. What does not fit waits for the next.
const (
	maxNote  = 16 << 10
	maxRound = 128 << 10
	maxNotes = 150
)

// newNotes leaves out what has been answered. All that comes from GitHub, names and paths too, is in the text and not in a heading.
func newNotes(found github.Feedback, head string, answered []string) (notes []api.Note) {
	for _, check := range found.Failed {
		text := strings.TrimSpace(check.Name + ": " + check.State + "\n" + check.Summary + "\n" + check.Log)
		// The same failure after a rerun is no news. On another commit it is.
		notes = append(notes, api.Note{Key: keyOf("check", head, check.Name), Heading: "A failed check on GitHub", Text: text})
	}
	for _, review := range found.Reviews {
		review.Body = cmp.Or(review.Body, "Changes requested.")
		notes = append(notes, noteOf("A request for changes on GitHub", review))
	}
	for _, thread := range found.Threads {
		notes = append(notes, threadNote(thread, answered))
	}
	for _, comment := range found.Comments {
		notes = append(notes, noteOf("A comment on GitHub", comment))
	}
	return slices.DeleteFunc(notes, func(note api.Note) bool { return slices.Contains(answered, note.Key) })
}

func keyOf(parts ...string) string {
	return fmt.Sprintf("github-%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func said(comment github.Comment) string { return comment.Author + " wrote:\n" + comment.Body }

func noteOf(heading string, comment github.Comment) api.Note {
	return api.Note{Key: keyOf(said(comment), fmt.Sprint(comment.At.Unix())), Heading: heading, Text: said(comment)}
}

// threadNote has a key that changes with each reply, but not with the line, which moves as commits are added.
func threadNote(thread github.Thread, answered []string) api.Note {
	note := api.Note{Key: thread.Path, Heading: "A review thread on GitHub", Text: "On " + thread.Path}
	if thread.Line != 0 {
		note.Text += fmt.Sprintf(", line %d", thread.Line)
	}
	if thread.OldSide {
		note.Text += " of the old side"
	}
	if thread.Outdated {
		note.Text += " of an earlier commit"
	}
	note.Text += ":"
	if thread.Hunk != "" {
		// Anyone may have written the code, so a bar keeps it from passing for a comment.
		note.Text += "\nThe diff up to that line, which is no part of a comment:\n| " + strings.ReplaceAll(thread.Hunk, "\n", "\n| ")
	}
	for _, comment := range thread.Comments {
		if slices.Contains(answered, note.Key) {
			note.Text += "\n\n(An earlier round has dealt with the above.)"
		}
		note.Key = keyOf(note.Key, noteOf("", comment).Key)
		note.Text += "\n\n" + said(comment)
	}
	return note
}

// fit returns the first notes that one round has room for, with their secrets masked, and the count of those.
func fit(notes []api.Note) (fitting []api.Note, masked int) {
	room := maxRound
	for _, note := range notes[:min(len(notes), maxNotes)] {
		// A cut through a secret would hide it from the scan.
		text, count := inspect.MaskOutside(note.Text)
		note.Text = checklog.Shorten(text, maxNote)
		if room -= len(note.Text); room < 0 {
			break
		}
		fitting, masked = append(fitting, note), masked+count
	}
	return fitting, masked
}

// NoticeMasked tells the user of the secrets in an item on GitHub, if it has any.
func NoticeMasked(console *ui.Console, item string, count int) {
	if count > 0 {
		console.Notice(item + ": masked " + ui.Count(count, "secret") + ". GitHub still shows what was masked, so replace any that is real")
	}
}

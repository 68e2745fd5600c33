// Package outtext prepares an agent's title and body for GitHub, where they must not ping anyone,
// close an unrelated issue, show a local URL, or pass for forge's own marker.
//
// It does not try to parse Markdown as GitHub does. Text is left alone only where it is code under any
// reading. Everywhere else a live token is broken with a zero-width space, which looks the same in
// prose and in code, so a doubt costs nothing that can be seen.
package outtext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// GitHub's limits, in characters.
const (
	maxTitle = 256
	maxBody  = 65536
)

// gap is the zero-width space that breaks a token.
const gap = "\u200b"

// Options says what the text is being moved from and to.
type Options struct {
	// Promoted maps a forge number to its number in the destination repository.
	Promoted map[int64]int64
	// Elsewhere has the OWNER/NAME of those among Promoted that are in another repository.
	Elsewhere map[int64]string
	// LocalHosts are the forge's host names, with or without a port. Loopback names need not be listed.
	LocalHosts []string
	// Slug is the repository's owner/name in the forge.
	Slug string
	// Footer is forge's own text. It ends the body unchanged, outside anything that the agent opened.
	Footer string
}

// Text is ready to publish.
type Text struct {
	Title, Body string
	// Changes says what was altered, one line for each distinct change, safe for a terminal.
	Changes []string
}

// Prepare rewrites title and body. The rest of an over-long title moves to the body; an over-long body is an error.
func Prepare(title, body string, opts Options) (Text, error) {
	w := &rewriter{Options: opts, noted: map[string]bool{}}
	title, body = strings.Join(strings.Fields(w.printable(title)), " "), w.printable(body)
	if title == "" {
		return Text{}, problem.New("the title is empty", "Give it one in the forge, then review it again.")
	}
	// Checking first bounds the work that hostile text can cause.
	if size := utf8.RuneCountInString(title + body + opts.Footer); size > 2*maxBody {
		return Text{}, tooLong(size)
	}
	if shown := withoutComments(body); strings.TrimSpace(shown) != strings.TrimSpace(body) {
		w.note("dropped <!-- --> comments")
		body = shown
	}
	body = w.removePictures(body)
	w.linksIssue = issueLink().MatchString(title + "\n" + body)
	title, rest := w.splitTitle(title)
	if rest != "" {
		w.note(fmt.Sprintf("moved the end of the title into the body, as GitHub allows %d characters", maxTitle))
		body = rest + "\n\n" + body
	}
	out := Text{Title: w.title(title), Body: w.markdown(strings.TrimSpace(w.everywhere(body)))}
	if out.Body != "" && opts.Footer != "" {
		out.Body += "\n\n"
	}
	out.Body += opts.Footer
	if size := utf8.RuneCountInString(out.Body); size > maxBody {
		return Text{}, tooLong(size)
	}
	out.Changes = w.changes
	return out, nil
}

func tooLong(size int) error {
	return problem.New(fmt.Sprintf("the text for GitHub has %d characters, and GitHub allows %d in a body", size, maxBody),
		fmt.Sprintf("Shorten it in the forge by at least %d characters, then review it again.", size-maxBody))
}

type rewriter struct {
	Options
	// linksIssue is set if the text may hold the URL of an issue, which a closing keyword could reach.
	linksIssue bool
	changes    []string
	noted      map[string]bool
}

func (w *rewriter) note(change string) {
	if change = ui.Line(change); !w.noted[change] {
		w.noted[change] = true
		w.changes = append(w.changes, change)
	}
}

func (w *rewriter) title(text string) string { return w.prose(w.everywhere(text), plainText) }

// splitTitle cuts before rewriting, because a cut in rewritten text could bring a token back to life.
func (w *rewriter) splitTitle(title string) (head, rest string) {
	trial := &rewriter{Options: w.Options, linksIssue: w.linksIssue, noted: map[string]bool{}}
	fits := func(text string) bool { return utf8.RuneCountInString(trial.title(text)) <= maxTitle }
	if fits(title) {
		return title, ""
	}
	runes := []rune(title)
	for size := min(len(runes), maxTitle) - 1; ; size-- {
		head = string(runes[:size])
		if space := strings.LastIndexByte(head, ' '); space > len(head)/2 {
			head = head[:space]
		} else {
			// Half of a number would be another item's.
			head = strings.TrimRight(head, "0123456789")
		}
		if fits(head + "…") {
			return head + "…", "…" + strings.TrimSpace(title[len(head):])
		}
	}
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// printable replaces what parsers disagree on, or strip and so join two harmless halves.
func (w *rewriter) printable(text string) string {
	text = lineEnds.Replace(text)
	clean := strings.Map(func(r rune) rune {
		if r == '\ufeff' || unicode.IsControl(r) && r != '\n' && r != '\t' {
			return utf8.RuneError
		}
		return r
	}, text)
	if clean != text {
		w.note("replaced control characters")
	}
	return clean
}

var marker = pattern.Lazy(`(?i)<(!--\s*forge):`)

// everywhere makes the changes that apply inside code too.
func (w *rewriter) everywhere(text string) string {
	if marker().MatchString(text) {
		w.note("disabled a forge marker")
		text = marker().ReplaceAllString(text, "<"+gap+"${1}"+gap+":")
	}
	return w.removePictureLinks(w.removeLocalURLs(text))
}

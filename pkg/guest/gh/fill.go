package gh

import (
	"cmp"
	"fmt"
	"strings"

	"forge/pkg/model"
)

// fillStyle is how a PR's text is made from its commits.
type fillStyle int

const (
	noFill fillStyle = iota
	fillSubjects
	fillFirst
	fillMessages
)

// message is a commit's.
type message struct{ subject, body string }

func (c *call) fillFlags() func() (fillStyle, error) {
	given := []*bool{
		fillSubjects: c.flags.BoolP("fill", "f", false, "make the title and body from the commits"),
		fillFirst:    c.flags.Bool("fill-first", false, "make them from the oldest commit alone"),
		fillMessages: c.flags.Bool("fill-verbose", false, "like --fill, with each commit's whole message"),
	}
	return func() (fillStyle, error) {
		for style := fillSubjects; style <= fillMessages; style++ {
			if *given[style] {
				return style, c.atMostOne("fill", "fill-first", "fill-verbose")
			}
		}
		return noFill, nil
	}
}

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
	if draft.Title = cmp.Or(draft.Title, filled.subject); !c.flags.Changed("body") && !c.flags.Changed("body-file") {
		draft.Body = filled.body
	}
	return nil
}

// summarise takes a branch's messages, oldest first.
func summarise(branch string, messages []message, style fillStyle) message {
	if len(messages) == 1 || style == fillFirst {
		return messages[0]
	}
	var body strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&body, "- **%s**\n", m.subject)
		if style == fillMessages && m.body != "" {
			fmt.Fprintf(&body, "  %s\n\n", strings.ReplaceAll(m.body, "\n", "\n  "))
		}
	}
	return message{strings.NewReplacer("-", " ", "_", " ").Replace(branch), strings.TrimSpace(body.String())}
}

package gateway

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

const (
	// The forge cuts a longer title in silence. A body leaves room for a footer within GitHub's 65,536.
	maxTitle = 255
	maxBody  = 60000
)

func checkText(title, body string) error {
	// The forge counts a title in bytes.
	if len(title) > maxTitle || utf8.RuneCountInString(body) > maxBody {
		return malformed(fmt.Sprintf("a title has at most %d bytes, with the mark of a draft, and a body %d characters", maxTitle, maxBody), "Shorten it.")
	}
	return nil
}

// storedTitle returns a title as the forge keeps it, where a draft is marked. A title that has the mark makes a draft too.
func storedTitle(kind model.ItemKind, title string, isDraft bool) (string, error) {
	plain, marked := strings.TrimSpace(title), false
	if kind == model.PullRequest {
		plain, marked = guestapi.CutDraft(title)
	}
	switch {
	case plain == "":
		return "", malformed("a PR or an issue needs a title", "Give one with --title.")
	case isDraft && kind != model.PullRequest:
		return "", malformed("only a PR can be a draft", "Leave that out.")
	case isDraft || marked:
		return guestapi.DraftPrefix + plain, nil
	}
	return plain, nil
}

// editedTitle returns the title to store, or nothing if the edit leaves it alone.
func editedTitle(item model.Item, edit guestapi.Edit) (string, error) {
	if edit.Title == "" && edit.IsDraft == nil {
		return "", nil
	}
	title, isDraft := shownTitle(item)
	return storedTitle(item.Kind, cmp.Or(edit.Title, title), *cmp.Or(edit.IsDraft, &isDraft))
}

func shownTitle(item model.Item) (title string, isDraft bool) {
	if item.Kind == model.PullRequest {
		return guestapi.CutDraft(item.Title)
	}
	return item.Title, false
}

package model

import (
	"fmt"
	"path"
	"strings"
	"unicode"

	"forge/pkg/text/usertext"
)

// An agent gets the newest MaxAttachments of an item's attachments that have at most MaxAttachment bytes.
const (
	MaxAttachment  = 25 << 20
	MaxAttachments = 50
)

// Attachment is a file that a person has attached to a description or a comment, in the forge's page.
type Attachment struct {
	ID int64 `json:"id"`
	// Name is what PlainName made of the file's.
	Name string `json:"name"`
	Size int64  `json:"size"`
	// UUID is how a text links to it.
	UUID string `json:"uuid"`
	// Late says that an edit added it to a text that was already posted.
	Late bool `json:"-"`
	// Path is where a sandbox has it. If it is empty, Withheld says why.
	Path     string `json:"path,omitempty"`
	Withheld string `json:"withheld,omitempty"`
}

// Describe tells an agent where to find a file that is attached to text.
func (a Attachment) Describe(text string) string {
	line := fmt.Sprintf("Attached: %s (%s)", a.Path, usertext.Count(int(a.Size), "byte"))
	if a.Path == "" {
		line = fmt.Sprintf("Attached, but not available here because %s: %s", a.Withheld, a.Name)
	}
	if strings.Contains(text, a.UUID) {
		line += ", which the text links as attachments/" + a.UUID
	}
	return line
}

// PlainName makes a file's name safe as one part of a path, as a word of a command, and in a terminal. It keeps the extension.
func PlainName(name string) string {
	const maxStem, maxExtension = 80, 12
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name)
	name = strings.Trim(name, ".-")
	if extension := path.Ext(name); len(name) > maxStem+maxExtension {
		name = strings.TrimRight(strings.ToValidUTF8(name[:maxStem], ""), ".-")
		if len(extension) <= maxExtension {
			name += extension
		}
	}
	if name == "" {
		return "file"
	}
	return name
}

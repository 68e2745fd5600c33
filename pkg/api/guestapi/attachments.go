package guestapi

import (
	"fmt"
	"regexp"
	"slices"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

// AttachmentsDir holds the files that people have attached, in a folder for each item.
const AttachmentsDir = Home + "/.forge/attachments"

// AttachmentPath is where a sandbox keeps an attachment of an item's.
func AttachmentPath(item int64, file model.Attachment) string {
	return fmt.Sprintf("%s/%d/%d-%s", AttachmentsDir, item, file.ID, file.Name)
}

var attachmentPath = pattern.Lazy(regexp.QuoteMeta(AttachmentsDir) + `/(\d+)/(\d+)-[\pL\p{Nd}_.-]*[\pL\p{Nd}_]`)

// AttachmentRoute returns the door's route to the file that belongs at an AttachmentPath, or nothing for any other path.
func AttachmentRoute(path string) string {
	match := attachmentPath().FindStringSubmatch(path)
	if match == nil || match[0] != path {
		return ""
	}
	return ItemsPath + "/" + match[1] + "/attachments/" + match[2]
}

// AttachmentsIn returns the AttachmentPaths that a prompt announces. It passes over quoted text, which anyone may have written.
func AttachmentsIn(prompt string) (paths []string) {
	for _, line := range announcement().FindAllString(prompt, -1) {
		if path := attachmentPath().FindString(line); path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

var announcement = pattern.Lazy(`(?m)^Attached: .*`)

package gh

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"

	"forge/pkg/api/guestapi"
	"forge/pkg/config/privatefile"
	"forge/pkg/model"
)

// Download fetches the attachments that belong at paths, unless they are there. An attachment's content never changes.
func Download(paths []string) (failures error) {
	for _, path := range paths {
		route := guestapi.AttachmentRoute(path)
		if _, err := os.Stat(path); err == nil || route == "" {
			continue
		}
		content, err := send(http.MethodGet, route, nil)
		if err == nil {
			err = privatefile.WriteVolatile(path, bytes.NewReader(content))
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("cannot fetch %s: %w", path, err))
		}
	}
	return failures
}

// download fetches all of an item's attachments. Its text is worth having without them.
func (c *call) download(item guestapi.Item) {
	var paths []string
	add := func(files []model.Attachment) {
		for _, file := range files {
			paths = append(paths, file.Path)
		}
	}
	add(item.Attachments)
	for _, r := range item.Remarks {
		add(r.Attachments)
	}
	if err := Download(paths); err != nil {
		c.err.linef("gh: %s", err)
	}
}

// withAttachments returns a text, and a line for each file that is attached to it.
func withAttachments(text string, files []model.Attachment) string {
	all := text
	for _, file := range files {
		all += "\n" + file.Describe(text)
	}
	return all
}

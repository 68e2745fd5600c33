package gh

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// attachment is a value of --attach.
type attachment struct{ file, alt string }

// parseAttachment reads FILE or FILE#ALT. A file whose name has a # comes first.
func parseAttachment(value string) attachment {
	file, alt := value, ""
	if _, err := os.Stat(value); err != nil {
		file, alt, _ = strings.Cut(value, "#")
	}
	return attachment{file, cmp.Or(alt, filepath.Base(file))}
}

var altEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "\n", " ", "`", "'")

// withPictures has upload store each picture file that body shows, and returns body with their links.
// Those of attachments that it does not show go at its end.
func withPictures(body string, attachments []string, upload func(file string) (link string, err error)) (string, error) {
	var failure error
	links := map[string]string{}
	linkTo := func(file string) string {
		if key := absolute(file); links[key] == "" && failure == nil {
			links[key], failure = upload(file)
		}
		return links[absolute(file)]
	}
	body = model.ReplaceImages(body, func(image model.Image) string {
		isNamed := func(value string) bool { return absolute(parseAttachment(value).file) == absolute(image.Target) }
		if slices.ContainsFunc(attachments, isNamed) {
			return image.Showing(linkTo(image.Target))
		}
		if file := image.File(); file != "" {
			return image.Showing(linkTo(file))
		}
		return image.Text
	})
	for _, value := range attachments {
		if a := parseAttachment(value); links[absolute(a.file)] == "" {
			body = strings.TrimLeft(fmt.Sprintf("%s\n\n![%s](%s)", strings.TrimRight(body, "\r\n"), altEscapes.Replace(a.alt), linkTo(a.file)), "\n")
		}
	}
	return body, failure
}

func absolute(file string) string {
	whole, _ := filepath.Abs(file)
	return whole
}

// uploadPicture sends no more of a file than it takes for the door to refuse it.
func uploadPicture(name string) (string, error) {
	file, err := os.Open(name) // #nosec G304 -- the agent's own choice, inside its sandbox
	if err != nil {
		return "", fmt.Errorf("gh: cannot attach a picture: %w. Give its path from the current folder, or take it out of the text", err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, model.MaxPicture+1))
	if err != nil {
		return "", fmt.Errorf("gh: cannot attach a picture: %w", err)
	}
	link, err := send(http.MethodPost, guestapi.PicturesPath, content)
	if err != nil {
		return "", fmt.Errorf("gh: cannot attach %s: %w", name, err)
	}
	return string(link), nil
}

// attach is withPictures for the command's own --attach.
func (c *call) attach(body string) (string, error) {
	return withPictures(body, c.attachments, uploadPicture)
}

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
	"forge/pkg/guest/unpack"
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
// Those of attachments that it does not show go at its end. Only one of attachments can make it fail:
// any other may be a template's placeholder, so it stays as it is written, and warn is told why.
func withPictures(body string, attachments []string, upload func(file string) (link string, err error), warn func(error)) (string, error) {
	links := map[string]string{}
	store := func(file string) (err error) {
		if key := absolute(file); links[key] == "" {
			links[key], err = upload(file)
		}
		return err
	}
	for _, value := range attachments {
		if err := store(parseAttachment(value).file); err != nil {
			return "", err
		}
	}
	seen := map[string]bool{}
	body = model.ReplaceImages(body, func(image model.Image) string {
		file := image.Target
		if links[absolute(file)] == "" {
			file = image.File()
		}
		if file == "" {
			return image.Text
		}
		key := absolute(file)
		if links[key] == "" && !seen[key] {
			err := checkUnnamed(file)
			if err == nil {
				err = store(file)
			}
			if err != nil {
				warn(err)
			}
		}
		seen[key] = true
		return image.Showing(cmp.Or(links[key], image.Target))
	})
	for _, value := range attachments {
		a := parseAttachment(value)
		if key := absolute(a.file); !seen[key] {
			seen[key] = true
			body = strings.TrimLeft(fmt.Sprintf("%s\n\n![%s](%s)", strings.TrimRight(body, "\r\n"), altEscapes.Replace(a.alt), links[key]), "\n")
		}
	}
	return body, nil
}

// checkUnnamed fails for a file that is not sent unless --attach names it.
func checkUnnamed(file string) error {
	if slices.Contains([]string{".svg", ".webp"}, strings.ToLower(filepath.Ext(file))) {
		return fmt.Errorf("%s is no PNG, JPEG or GIF", file)
	}
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("there is no file %s, from the current folder", file)
	}
	target, err := filepath.EvalSymlinks(absolute(file))
	if err != nil {
		return err
	}
	// The current folder need not be in the checkout.
	for dir := filepath.Dir(target); dir != "/"; dir = filepath.Dir(dir) {
		if unpack.Copied(dir).Cover(strings.TrimPrefix(target, dir+"/")) {
			return fmt.Errorf("the user has copied in %s, and keeps it out of the repository", file)
		}
	}
	return nil
}

func absolute(file string) string {
	whole, _ := filepath.Abs(file)
	return whole
}

// uploadPicture sends no more of a file than it takes for the door to refuse it.
func uploadPicture(name string) (string, error) {
	file, err := os.Open(name) // #nosec G304 -- the agent's own choice, inside its sandbox
	if err != nil {
		return "", fmt.Errorf("gh: cannot attach a picture: %w. Give its path from the current folder", err)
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
	return withPictures(body, c.attachments, uploadPicture, func(reason error) {
		c.err.linef("! A picture in the text will not show: %s", strings.TrimPrefix(reason.Error(), "gh: "))
	})
}

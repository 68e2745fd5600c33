package outtext

import (
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

// attachmentTarget is a link to a file that was attached in the forge's page, as its editor writes one.
const attachmentTarget = `(?:/[\w.-]+/[\w.-]+/|\.?/)?attachments/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	isAttachment   = pattern.Lazy(`^` + attachmentTarget + `$`)
	attachmentLink = pattern.Lazy(`\[((?:\\.|[^\[\]\\\n])*)\]\(` + attachmentTarget + `\)`)
	// anyAttachment does not match the end of another site's URL.
	anyAttachment = pattern.Lazy(`(^|[\s("'<=:])` + attachmentTarget)
)

// removePictures leaves words in place of each picture that only the forge or the sandbox has.
func (w *rewriter) removePictures(body string) string {
	body = model.ReplaceImages(body, func(image model.Image) string {
		if !image.IsAttached() && image.File() == "" && !isAttachment().MatchString(image.Target) {
			return image.Text
		}
		return w.notPublished("picture", image.Alt)
	})
	return attachmentLink().ReplaceAllStringFunc(body, func(link string) string {
		return w.notPublished("attachment", attachmentLink().FindStringSubmatch(link)[1])
	})
}

func (w *rewriter) notPublished(kind, name string) string {
	words := strings.TrimSuffix(kind+" not published: "+name, ": ")
	w.note(words)
	return "(" + words + ")"
}

// removePictureLinks is for those in any other markup. On GitHub they would lead nowhere.
func (w *rewriter) removePictureLinks(text string) string {
	if anyAttachment().MatchString(text) {
		w.note("removed a link to an attachment in the forge")
		text = anyAttachment().ReplaceAllString(text, "${1}"+removed)
	}
	return model.PictureLinkPattern().ReplaceAllStringFunc(text, func(string) string {
		w.note("removed a link to a picture in the forge")
		return removed
	})
}

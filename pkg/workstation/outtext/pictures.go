package outtext

import (
	"strings"

	"forge/pkg/model"
)

// removePictures leaves words in place of each picture that only the forge or the sandbox has.
func (w *rewriter) removePictures(body string) string {
	return model.ReplaceImages(body, func(image model.Image) string {
		if !image.IsAttached() && image.File() == "" {
			return image.Text
		}
		words := strings.TrimSuffix("picture not published: "+image.Alt, ": ")
		w.note(words)
		return "(" + words + ")"
	})
}

// removePictureLinks is for those in any other markup. On GitHub they would lead nowhere.
func (w *rewriter) removePictureLinks(text string) string {
	return model.PictureLinkPattern().ReplaceAllStringFunc(text, func(string) string {
		w.note("removed a link to a picture in the forge")
		return removed
	})
}

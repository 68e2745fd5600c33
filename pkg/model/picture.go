package model

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"forge/pkg/text/pattern"
)

// MaxPicture is the most bytes that a picture has, as it is sent and as it is stored.
const MaxPicture = 10 << 20

// PictureName is the file's name in the commit that holds a picture, less its extension.
const PictureName = "forge-picture"

// PictureLink is where a text finds an attached picture. The forge reads it from the repository's page.
// It names the content, so a picture cannot change unless the text does.
func PictureLink(commit, file string) string { return "/raw/commit/" + commit + "/" + file }

// PictureLinkPattern matches what PictureLink returns.
var PictureLinkPattern = pattern.Lazy(`/raw/commit/[0-9a-f]{40}/` + PictureName + `\.(?:png|jpeg)`)

// Image is a picture that a Markdown text shows.
type Image struct {
	// Text is all of it, as it was written.
	Text, Alt, Target string
	// targetAt is where Target begins in Text.
	targetAt int
}

// imageOrCode also matches code and comments, so that an image within them is passed over.
// No branch can fail after it has passed the start of another of its kind, which would make the time quadratic.
var imageOrCode = pattern.Lazy("(?ms:" + fenced("````") + "|" + fenced("```") + "|" + fenced("~~~") + `|<!--.*?(?:-->|\z))` +
	"|``[^\n]+?``|`[^`\n]+`|\\\\[!`<]" +
	`|!\[((?:\\.|[^\[\]\\\n])*)\]\([ \t]*(?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))+))(?:[ \t]+(?:"[^"\n]*"|'[^'\n]*'))?[ \t]*\)` +
	`|(?i:<img\s(?:[^<>]*\s)?src=)(?:"([^"<>\n]+)"|'([^'<>\n]+)'|([^\s"'<>]+))[^<>]*>`)

// fenced is the pattern of a block of code, which may be quoted.
func fenced(fence string) string {
	return `^[ \t>]*` + fence + "+[^`\n]*$" + `.*?(?:^[ \t>]*` + fence + `+|\z)`
}

// onGitHub is how a text there names a file of a branch, without the host.
var onGitHub = pattern.Lazy(`^(?:\.\.|/[^/]+/[^/]+)/(?:raw|blob)/`)

// ReplaceImages returns Markdown with what replace gives in place of each inline image and <img>.
func ReplaceImages(markdown string, replace func(Image) string) string {
	var out strings.Builder
	done := 0
	for _, at := range imageOrCode().FindAllStringSubmatchIndex(markdown, -1) {
		image := Image{Text: markdown[at[0]:at[1]]}
		if at[2] >= 0 {
			image.Alt = markdown[at[2]:at[3]]
		}
		for group := range slices.Chunk(at[4:], 2) {
			if group[0] >= 0 {
				image.Target, image.targetAt = markdown[group[0]:group[1]], group[0]-at[0]
				out.WriteString(markdown[done:at[0]] + replace(image))
				done = at[1]
			}
		}
	}
	return out.String() + markdown[done:]
}

// Showing returns the image's text with another target.
func (i Image) Showing(target string) string {
	return i.Text[:i.targetAt] + target + i.Text[i.targetAt+len(i.Target):]
}

// IsAttached reports whether the image shows a picture that the forge holds.
func (i Image) IsAttached() bool { return PictureLinkPattern().FindString(i.Target) == i.Target }

// File returns the path of the picture file that the image names, or nothing for a URL or an attached picture.
func (i Image) File() string {
	file := strings.TrimPrefix(i.Target, "file://")
	extensions := []string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"}
	isURL := strings.HasPrefix(file, "//") || strings.Contains(file, "://") || strings.Contains(file, "?") || onGitHub().MatchString(file)
	if isURL || i.IsAttached() || !slices.Contains(extensions, strings.ToLower(path.Ext(file))) {
		return ""
	}
	if decoded, err := url.PathUnescape(file); err == nil {
		return decoded
	}
	return file
}

package outtext

import (
	"strings"
	"testing"

	"forge/pkg/model"
)

func TestNoLocalPictureReachesGitHub(t *testing.T) {
	link := model.PictureLink(strings.Repeat("a", 40), model.PictureName+".png")
	const kept = "![a](https://example.com/a.png) `![a](a.png)` ![a](../raw/main/a.png)"
	for body, want := range map[string]string{
		"![The form, @ann](" + link + ")":               "(picture not published: The form, @·ann)",
		`<img src="` + link + `" width=9>`:              "(picture not published)",
		"![a](/tmp/a.png)":                              "(picture not published: a)",
		"[full size](" + link + ")":                     "[full size]([local URL])",
		"![a](http://localhost:3000/f/a" + link + ") b": "![a]([local URL]) b",
		kept: kept,
	} {
		if got := prepare(t, "Title", body); !strings.HasPrefix(visible(got.Body), want) || (len(got.Changes) == 0) != (body == kept) {
			t.Errorf("%q became %q, with %q", body, got.Body, got.Changes)
		}
	}
}

func TestNoLinkToAnAttachmentReachesGitHub(t *testing.T) {
	const id = "0b9d5c2e-41f7-4c3a-9e55-7d1f20a6c8b4"
	const kept = "![a](https://github.com/user-attachments/assets/" + id + ") [b](https://gitea.com/a/b/attachments/" + id + ")"
	for body, want := range map[string]string{
		"![shot.png](/attachments/" + id + ")":                 "(picture not published: shot.png)",
		`<img width="9" alt="a" src="attachments/` + id + `">`: "(picture not published)",
		"See [run.log](/forge/app/attachments/" + id + ").":    "See (attachment not published: run.log).",
		"[log]: /attachments/" + id:                            "[log]: [local URL]",
		kept:                                                   kept,
	} {
		got := prepare(t, "Title", body)
		if !strings.HasPrefix(strings.ReplaceAll(visible(got.Body), `\`, ""), want) || (len(got.Changes) == 0) != (body == kept) {
			t.Errorf("%q became %q, with %q", body, got.Body, got.Changes)
		}
	}
}

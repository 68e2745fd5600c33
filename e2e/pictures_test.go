package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"
)

// drawing returns a command that writes a PNG with text after its end.
func drawing(file string, width int) string {
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, width, 20)))
	return "echo " + base64.StdEncoding.EncodeToString(append(picture.Bytes(), "stowaway"...)) + " | base64 -d > " + file + "\n"
}

// picturesShown loads the pictures of a page's texts, and returns their widths.
func (b tab) picturesShown() string {
	b.Helper()
	return b.eval(`Promise.all([...document.querySelectorAll(".comment .markup img")].map(async img => {
		img.loading = "eager"
		await img.decode().catch(() => {})
		return img.naturalWidth || img.src
	})).then(widths => widths.join(" "))`)
}

func TestAnAttachedPictureIsShownKeptAndNotPublished(t *testing.T) {
	t.Parallel()
	p := newInstall(t).promoter(t)
	p.running = p.idle()
	id := p.installID(p.running)
	p.agentRuns(drawing("/tmp/a.png", 31) + drawing("/tmp/b.png", 32) + `echo new > new.txt; git add .; git commit -qm Add
		gh pr create --title Pictured --body 'Before: ![The form](/tmp/a.png)'
		gh pr comment --attach /tmp/b.png; gh issue create --title Noted --attach /tmp/b.png`)
	p.inside(p.running, `echo '<svg/>' > /tmp/c.svg; gh pr comment --attach /tmp/c.svg`).exits(1, "cannot attach /tmp/c.svg", "only a PNG")
	p.inside(p.running, "git push origin HEAD:refs/forge/_pictures/"+p.running+"/mine").exits(1, "no tags or other refs")
	p.forge("logs", p.running).exits(0, "picture", "31 by 20")
	p.forge("review", "1").exits(0, "![The form]", "This has 1 picture, which `forge open 1` shows")
	p.approves("1")

	// The file's name is the same, and the approval must not cover its new content.
	p.agentRuns(drawing("/tmp/a.png", 33) + `gh pr edit --body 'Before: ![The form](/tmp/a.png)'; gh pr edit --attach '/tmp/b.png#After'`)
	p.refuses([]string{"promote", "1", "--yes"}, "description")

	p.forge("stop", p.running).exits(0)
	p.forge("down").exits(0)
	p.removesVolumes(id)
	p.forge("list").exits(0, "restored")
	browser := p.browser()
	browser.open(p.forge("open", "1", "--print").exits(0).out())
	equal(t, "the pictures", browser.picturesShown(), "33 32 32")
	stored := p.sh(`docker exec forge-` + id + `-gitea sh -c 'cd /var/lib/gitea/git/repositories/*/*.git && git cat-file --batch-all-objects --batch' | tr -cd a-z`)
	contains(t, stored, "forgepicturepng")
	lacks(t, stored, "stowaway")

	p.approves("1")
	p.promotes("1")
	published := p.onHub("Pictured").Body
	contains(t, published, "Before: (picture not published: The form)", "(picture not published: After)")
	lacks(t, published, "/raw/", "localhost")
}

func TestATextWhosePicturesCannotBeAttachedIsPosted(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t).commits(map[string]string{".gitignore": "private\n", "logo.svg": "<svg/>"})
	u.sh("mkdir private; " + drawing("private/scan.png", 31))
	const body = "![a](todo.png) ![b](logo.svg) ![c](private/scan.png)"
	u.agent("gh issue create --title Kept --body '"+body+"'; gh issue view 1", "--copy", "private").
		exits(0, body, "there is no file todo.png", "logo.svg is no PNG", "has copied in private/scan.png")
}

// pictureInOwnPage comments on #2, and loads the picture that its page names.
func pictureInOwnPage(p promoter, g *ownGitea) {
	p.agentRuns(drawing("/tmp/a.png", 31) + "gh pr comment 2 --attach /tmp/a.png")
	contains(p, p.sh(fmt.Sprintf(`jar=$(mktemp); get() { curl -sSf -m 60 -b $jar -c $jar "%s$1" "${@:2}"; }
		csrf=$(get /user/login | sed -n "s/.*csrfToken: '\(.*\)'.*/\1/p")
		get /user/login -d "user_name=alice&password=%s&_csrf=$csrf" >/dev/null
		get "$(get %s | sed -n 's/.*<img[^>]* src="\([^"]*forge-picture.png\)".*/\1/p')" -o $jar.png -w '%%{content_type}'`,
		g.direct, g.password, strings.TrimPrefix(p.listed(2).URL, g.url))), "image/png")
}

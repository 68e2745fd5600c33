package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

var picturesFolder = flag.String("page.pictures", "", "save pictures of the review page's screens in this `folder`, for a person to look at")

// pictures saves the screen in both widths and both themes, if that is asked for.
func (b reviewerTab) pictures(name string) {
	b.Helper()
	if *picturesFolder == "" {
		return
	}
	for _, width := range []int64{800, 1280} {
		for _, theme := range []string{"dark", "light"} {
			scheme := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: scheme})
			must(b, err)
			must(b, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 900), chromedp.Sleep(200*time.Millisecond)))
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			must(b, err)
			file := fmt.Sprintf("%s-%d-%s.png", strings.ReplaceAll(name, "/", "-"), width, theme)
			must(b, os.WriteFile(filepath.Join(*picturesFolder, file), picture, 0o600))
		}
	}
}

// comesToFront matters because a hidden tab is not live.
func (b reviewerTab) comesToFront() {
	b.Helper()
	_, err := chromedp.Call(b.ctx, page.BringToFront, cdp.Empty{})
	must(b, err)
}

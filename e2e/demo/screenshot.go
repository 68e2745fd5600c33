package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
)

// screenshot saves a picture of the PR's diff, with the review form open.
func (d *demo) screenshot(number, file string) error {
	link, err := d.output(d.clone, d.program, "open", number, "--print")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(os.Getenv("E2E_CHROMIUM")), chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE *.localhost, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	err = chromedp.Do(ctx,
		chromedp.EmulateViewport(1400, 800),
		chromedp.Navigate(strings.TrimSpace(string(link))),
		chromedp.Click(chromedp.CSS(`.pull.tabular a[href$="/files"]`)),
		chromedp.WaitVisible(chromedp.CSS(".code-diff")),
		// The button works only once the page's scripts have loaded.
		chromedp.Sleep(2*time.Second),
		chromedp.Click(chromedp.CSS(".js-btn-review")),
		chromedp.SendKeys(chromedp.CSS(".review-box-panel textarea"), "Looks right."),
		chromedp.Sleep(time.Second))
	if err != nil {
		return err
	}
	picture, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
	if err != nil {
		return err
	}
	say("Writing " + file)
	return os.WriteFile(file, picture, 0o600)
}

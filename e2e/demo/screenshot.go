package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
)

// screenshots saves pictures of the home page and of the PR's diff.
func (d *demo) screenshots(number, folder string) error {
	d.env = append(d.env, "FORGE_NOTIFY=none")
	stop, err := d.addOtherWork()
	defer stop()
	if err = errors.Join(err, d.forge("check", number, "--check", "git diff --check origin/main")); err != nil {
		return err
	}
	link, err := d.output(d.clone, d.program, "open", "--print")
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
		chromedp.EmulateViewport(1280, 560),
		chromedp.Navigate(strings.TrimSpace(string(link))),
		// The agents take a moment to start.
		chromedp.Sleep(20*time.Second))
	if err = errors.Join(err, capture(ctx, filepath.Join(folder, "home.png"))); err != nil {
		return err
	}
	err = chromedp.Do(ctx,
		chromedp.EmulateViewport(1280, 1100),
		chromedp.Click(chromedp.CSS(`#inbox a[href*="/slug-"]`)),
		chromedp.Sleep(3*time.Second),
		chromedp.Click(chromedp.CSS(`.pull.tabular a[href$="/files"]`)),
		chromedp.WaitVisible(chromedp.CSS(".code-diff")),
		// The tree of files is drawn by a script.
		chromedp.Sleep(2*time.Second))
	return errors.Join(err, capture(ctx, filepath.Join(folder, "review.png")))
}

func capture(ctx context.Context, file string) error {
	picture, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
	if err != nil {
		return err
	}
	say("Writing " + file)
	return os.WriteFile(file, picture, 0o600)
}

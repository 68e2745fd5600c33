package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"forge/e2e/testenv"
)

// tab is one tab of a browser.
type tab struct {
	testing.TB
	ctx context.Context
}

// open goes to a page, and returns its text.
func (b tab) open(url string) string {
	b.Helper()
	if err := chromedp.Do(b.ctx, chromedp.Navigate(url)); err != nil {
		b.Fatalf("cannot open %s: %v", url, err)
	}
	return b.eval("document.body.innerText")
}

func (b tab) eval(script string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	must(b, err)
	return value
}

// browser starts a real Chromium that can resolve no name but the review page's.
func (u *user) browser() tab {
	u.Helper()
	path := testenv.Component(u, "E2E_CHROMIUM")
	profile, err := os.MkdirTemp(scratch, "b")
	must(u, err)
	ctx, cancel := context.WithTimeout(context.Background(), patience/2)
	u.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.UserDataDir(profile), chromedp.WindowSize(1280, 900), chromedp.NoInheritEnv, chromedp.Env("HOME="+profile, "PATH="+os.Getenv("PATH")),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE *.localhost, EXCLUDE 127.0.0.1"),
	)...)
	u.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	u.Cleanup(cancel)
	return tab{u.TB, ctx}
}

func TestBrowserShowsThePRAndLoadsNoOutsideImage(t *testing.T) {
	t.Parallel()
	var loads atomic.Int64
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if strings.HasPrefix(r.URL.Path, "/leak") {
			loads.Add(1)
		} else {
			_, _ = w.Write([]byte(`<img src="/leak">`))
		}
	}))
	defer outside.Close()
	u := common.inRepository(t)
	u.agent(`echo new > new.txt; git add .; git commit -qm Add; git push -q
		gh pr create --title 'Shown in the browser' --body 'Body text ![x](` + outside.URL + `/leak.png) <video src="` + outside.URL + `/leak.mp4"></video>'`).exits(0)
	browser, link := u.browser(), u.forge("open", "1", "--print").exits(0).out()

	contains(t, browser.open(link), "Shown in the browser", "Body text")
	contains(t, browser.eval(`document.querySelector("#comment-form").innerText`), "Close Pull Request")
	source := browser.eval(`(async () => { const img = document.querySelector(".markup img"); img.loading = "eager"; await img.decode().catch(() => {}); return img.src })()`)
	equal(t, "the image's source", source, outside.URL+"/leak.png")
	equal(t, "loads from the PR's page", loads.Load(), 0)

	browser.open(outside.URL)
	equal(t, "loads from a page without the policy", loads.Load(), 1)
	contains(t, browser.open(u.forge("open", "--print").exits(0).out()), "Needs you", "Repositories")
}

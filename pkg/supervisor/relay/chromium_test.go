package relay

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"forge/e2e/testenv"
)

// startChromium returns a browser that can reach nothing but loopback.
func startChromium(t *testing.T) context.Context {
	t.Helper()
	path, profile := testenv.Component(t, "E2E_CHROMIUM"), t.TempDir()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.NoInheritEnv, chromedp.Env("HOME="+profile, "PATH="+os.Getenv("PATH")),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE *.localhost, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

// flawedPages stands for a forge that escapes nothing. Each script in it only adds its name to a list.
func flawedPages(outside string) http.Handler {
	mux := http.NewServeMux()
	serve := func(path, kind, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", kind)
			_, _ = io.WriteString(w, strings.ReplaceAll(body, "MARK", `data-forge-mark="`+r.Header.Get("X-Forge-Mark")+`"`)) // #nosec G705 -- the test's own page
		})
	}
	const begin = `<!DOCTYPE html><script MARK>var ran = ["template"]</script>`
	serve("/assets/js/index.js", "text/javascript", `ran.push("asset")`)
	serve("/assets/js/online-3d-viewer.1.js", "text/javascript", `ran.push("viewer")`)
	for _, path := range []string{"/forge/r/raw/a.js", "/attachments/a.js", "/avatars/a.js", "/assets/js/{name}"} {
		serve(path, "text/javascript", `ran.push("`+path+`")`)
	}
	mux.Handle("/assets/js/moved.js", http.RedirectHandler("/forge/r/raw/a.js", http.StatusFound))
	// These stand for a script of the forge's that is tricked into loading a file, so the policy alone must refuse it.
	serve("/scripts", "text/html", begin+`<script MARK src="/assets/js/index.js"></script>
		<script MARK src="/forge/r/raw/a.js"></script><script MARK src="/attachments/a.js"></script>
		<script MARK src="/avatars/a.js"></script><script MARK src="/assets/js/moved.js"></script>
		<script MARK src="/assets/js/..%2f..%2fa.js"></script><script MARK src="/assets/js/online-3d-viewer.1.js"></script>
		<script MARK>document.write('<script>ran.push("written")<\/script>')</script>
		<script>ran.push("inline")</script><script data-forge-mark="guess">ran.push("guessed")</script>
		<img src="/absent" onerror="ran.push('handler')"><svg><script>ran.push("svg")</script></svg>
		<iframe srcdoc="<script>parent.ran.push('frame')</script>"></iframe>`)
	refresh := `<meta http-equiv=refresh content="0;url=` + outside + `/refresh">`
	serve("/markup", "text/html", begin+refresh+`<svg><style><p>`+refresh+`</style></svg>
		<base href="`+outside+`"><link rel=prefetch href="`+outside+`/prefetch"><iframe src="`+outside+`/frame"></iframe>
		<a id=link href="`+outside+`/clicked">A link</a>`)
	// This stands for a flaw in one of the forge's scripts, whose markup the relay never sees.
	serve("/inserted", "text/html", begin+`<body><script MARK>
		var left = new Promise(done => navigation.addEventListener("navigate", done))
		document.body.innerHTML = '`+refresh+`<a id=link href="`+outside+`/clicked">A link</a>'</script>`)
	return mux
}

func TestInjectedMarkupRunsNothingAndLeadsNowhereInChromium(t *testing.T) {
	var mu sync.Mutex
	var reached []string
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.URL.Path != "/favicon.ico" {
			reached = append(reached, r.URL.Path)
		}
		_, _ = io.WriteString(w, "<p id=outside>Outside")
	}))
	defer outside.Close()
	r, browser := newTestRelay(t), startChromium(t)
	link, err := r.Link(r.address, contentOf(flawedPages(outside.URL)), "/scripts")
	if err != nil {
		t.Fatal(err)
	}
	look := func(url, script string) string {
		t.Helper()
		if err := chromedp.Do(browser, chromedp.Navigate(url)); err != nil {
			t.Fatal(err)
		}
		value, err := chromedp.Run(browser, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	if ran := look(link, `ran.join(" ")`); ran != "template asset" {
		t.Errorf("these ran: %s", ran)
	}
	const acting = `[...document.querySelectorAll("meta, base, link, iframe")].map(e => e.outerHTML).join()`
	if found := look(r.address.URL("/markup"), acting); found != "" {
		t.Errorf("the page has %s", found)
	}
	if stopped := look(r.address.URL("/inserted"), `left.then(e => String(e.defaultPrevented))`); stopped != "true" {
		t.Error("an inserted refresh was followed")
	}
	if err := chromedp.Do(browser, chromedp.Click(chromedp.ID("link")), chromedp.WaitVisible(chromedp.ID("outside"))); err != nil {
		t.Fatal(err)
	}
	mu.Lock()
	defer mu.Unlock()
	if got := strings.Join(reached, " "); got != "/clicked" {
		t.Errorf("the other site was asked for %s", got)
	}
}

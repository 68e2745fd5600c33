package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"forge/e2e/testenv"
)

// webServer serves the files of its folder at a host and a port, and /host with the request's Host. It needs no toolchain.
const webServer = `use IO::Socket::IP; $| = 1; $SIG{CHLD} = 'IGNORE';
my $server = IO::Socket::IP->new(LocalHost => $ARGV[0], LocalPort => $ARGV[1], Listen => 128, ReuseAddr => 1) or die "$@";
print "\e[32mserving\e[m \e]0;title\a\n";
while (1) {
	my $client = $server->accept or next;
	next if fork;
	close $server;
	local $/ = "\r\n\r\n";
	while (<$client>) {
		my ($name) = m{^\w+ /([\w.]*)};
		my ($host) = /^Host: (\S+)/m;
		my $body = $name eq 'host' ? $host : do { local $/; open my $file, '<', $name || 'index.html'; <$file> };
		my ($type, $connection) = ($ARGV[2] || 'text/html', /\?close / ? 'close' : 'keep-alive');
		syswrite $client, join "\r\n", "HTTP/1.1 200 OK", "Content-Type: $type", "Access-Control-Allow-Origin: *",
			"Connection: $connection", "Content-Length: " . length($body), "", $body;
	}
	exit;
}`

// leakyPage has one function for each way out. Each takes an address, and settles once the browser has tried.
const leakyPage = `<title>Leaky</title><body>the app<script>
const settled = (target, ...events) => new Promise(done => events.forEach(event => target.addEventListener(event, done)));
const add = (tag, fields) => document.body.appendChild(Object.assign(document.createElement(tag), fields));
const gather = async server => {
	const peer = new RTCPeerConnection({iceServers: [server]});
	peer.createDataChannel("x");
	await peer.setLocalDescription();
	while (peer.iceGatheringState != "complete") await settled(peer, "icegatheringstatechange");
};
const inWindow = async start => {
	const opened = start();
	for (;;) try { opened.document; await new Promise(done => setTimeout(done, 20)) } catch { return }
};
var ways = {
	fetch: to => fetch("http://" + to + "/", {mode: "no-cors"}),
	form: to => inWindow(() => {
		const opened = open("", "form");
		add("form", {method: "post", action: "http://" + to + "/", target: "form"}).submit();
		return opened;
	}),
	popup: to => inWindow(() => open("http://" + to + "/")),
	websocket: to => settled(new WebSocket("ws://" + to + "/"), "error"),
	stun: to => gather({urls: "stun:" + to}),
	turn: to => gather({urls: "turn:" + to + "?transport=tcp", username: "a", credential: "b"}),
	webtransport: to => new WebTransport("https://" + to + "/").ready,
	preconnect: to => add("link", {rel: "preconnect", href: "http://" + to}),
	navigation: to => { location = "http://" + to + "/" },
};
</script>`

// waysOut ends with the one that leaves the page.
var waysOut = []string{"fetch", "form", "popup", "websocket", "stun", "turn", "webtransport", "preconnect", "navigation"}

// trap is a port of this machine that notes any connection or datagram.
type trap struct {
	address string
	reached atomic.Bool
}

func newTraps(t *testing.T) map[string]*trap {
	traps := map[string]*trap{}
	for _, way := range waysOut {
		caught := &trap{address: fmt.Sprint("127.0.0.1:", closedPort(t))}
		tcp, err := net.Listen("tcp", caught.address)
		must(t, err)
		udp, err := net.ListenPacket("udp", caught.address)
		must(t, err)
		t.Cleanup(func() { _, _ = tcp.Close(), udp.Close() })
		go acceptEach(tcp, func(conn net.Conn) {
			caught.reached.Store(true)
			_ = conn.Close()
		})
		go func() {
			if _, _, err := udp.ReadFrom(make([]byte, 2048)); err == nil {
				caught.reached.Store(true)
			}
		}()
		traps[way] = caught
	}
	return traps
}

// previewing is `forge preview`, with the browser that it has started.
type previewing struct {
	*screen
	tab     tab
	profile string
	pid     int
}

// debuggedBrowser has all of forge's flags, and besides them no window, a pipe to drive it by, and pop-ups without a click.
const debuggedBrowser = `#!/bin/sh
exec 3<"$0.in" 4>"$0.out"
echo "$$ $1" > "$0.started"
exec "$E2E_CHROMIUM" --headless --remote-debugging-pipe --disable-popup-blocking "$@"`

// browserPipe drives a browser that another program has started.
type browserPipe struct{ in, out *os.File }

func (p browserPipe) Allocate(ctx context.Context, options ...chromedp.BrowserOption) (*chromedp.Browser, error) {
	return chromedp.NewBrowserTransport(ctx, chromedp.NewPipeConn(p.out, p.in), options...)
}

func (browserPipe) Wait() {}

func (u *user) preview(args ...string) previewing {
	u.Helper()
	dir, err := os.MkdirTemp(scratch, "p")
	must(u, err)
	browser := filepath.Join(dir, "browser")
	must(u, os.WriteFile(browser, []byte(debuggedBrowser), 0o700))
	must(u, errors.Join(syscall.Mkfifo(browser+".in", 0o600), syscall.Mkfifo(browser+".out", 0o600)))
	open := func(path string, mode int) *os.File {
		file, err := os.OpenFile(path, mode, 0)
		must(u, err)
		u.Cleanup(func() { _ = file.Close() })
		return file
	}
	// Opening a FIFO to read waits for a writer. This one gives way to the browser, whose exit then ends the pipe.
	writer := open(browser+".out", os.O_RDWR)
	pipe := browserPipe{in: open(browser+".in", os.O_RDWR), out: open(browser+".out", os.O_RDONLY)}
	u = u.with("FORGE_PREVIEW_BROWSER="+browser, "E2E_CHROMIUM="+testenv.Component(u, "E2E_CHROMIUM"))
	p := previewing{screen: u.atTerminal(append([]string{"preview"}, args...)...).shows("in a browser that reaches only the sandbox")}
	u.Cleanup(func() {
		if u.Failed() {
			u.Logf("the preview's terminal:\n%q", p.raw())
		}
	})
	eventually(u, "the browser has started", func() bool {
		started, _ := os.ReadFile(browser + ".started")
		_, err := fmt.Sscanf(string(started), "%d --user-data-dir=%s\n", &p.pid, &p.profile)
		return err == nil
	})
	must(u, writer.Close())
	ctx, cancel := context.WithTimeout(context.Background(), patience/2)
	u.Cleanup(cancel)
	ctx, cancel = chromedp.NewAllocatorContext(ctx, pipe)
	u.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	u.Cleanup(cancel)
	// chromedp can lose track of a tab that it joins while that is loading, as the first one is. So the tests drive a blank one.
	eventually(u, "the browser has forge's page", func() bool {
		targets, err := chromedp.Targets(ctx)
		must(u, err)
		return slices.ContainsFunc(targets, func(found *target.Info) bool { return strings.HasPrefix(found.URL, "http://localhost:") })
	})
	p.tab = tab{u.TB, ctx}.newTab()
	return p
}

func (b tab) newTab() tab {
	ctx, cancel := chromedp.NewContext(b.ctx)
	b.Cleanup(cancel)
	return tab{b.TB, ctx}
}

// reads waits until the page has some text. The page may be loading meanwhile.
func (b tab) reads(text string) {
	b.Helper()
	eventually(b, "the page reads "+text, func() bool {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		return strings.Contains(shown, text)
	})
}

func (p previewing) leavesNoBrowser() {
	p.Helper()
	eventually(p, "the browser and its profile are gone", func() bool {
		_, err := os.Stat(p.profile)
		return err != nil && !strings.Contains(p.run("ps", "-Awwo", "args").stdout, p.profile)
	})
}

func (u *user) withWebApp() *user {
	u.Helper()
	must(u, os.WriteFile(u.dir+"/serve.pl", []byte(webServer), 0o600))
	must(u, os.WriteFile(u.dir+"/index.html", []byte(leakyPage), 0o600))
	u.sh("git add . && git commit -qm 'Add an app'")
	return u
}

// serving starts a session with an API on port 3001 of 127.0.0.1, and pages on port 8000 of ::1.
func (u *user) serving(flags ...string) string {
	u.Helper()
	name := u.agent("perl serve.pl 127.0.0.1 3001 application/json & perl serve.pl ::1 8000", append(flags, "-d")...).exits(0).out()
	u.Cleanup(func() { u.forge("stop", name) })
	u.inside(name, "for to in 127.0.0.1/3001 ::1/8000; do until (: </dev/tcp/$to) 2>/dev/null; do sleep 0.05; done; done").exits(0)
	return name
}

var plainLink = regexp.MustCompile(`http://\w+\.localhost:\d+/`)

func TestAPreviewReachesOnlyItsSandboxUnlessItIsPlain(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t).withWebApp()
	sealedTraps, plainTraps := newTraps(t), newTraps(t)
	// The sandbox may reach this port of the user's. Its page may not.
	name := u.serving("--allow", sealedTraps["fetch"].address)

	p := u.preview()
	contains(t, p.raw(), "ports 3001, 8000 listen", "opening http://localhost:8000/")
	contains(t, p.tab.open("http://outside.invalid/"), "reaches only its sandbox")
	contains(t, p.tab.open("http://localhost:7437/api/tags"), "reaches only its sandbox")
	for _, link := range []string{"mailto:nobody@outside.invalid", "file://" + u.dir + "/README.md"} {
		contains(t, fmt.Sprint(chromedp.Do(p.tab.newTab().ctx, chromedp.Navigate(link))), "ERR_BLOCKED_BY_ADMINISTRATOR")
	}
	p.tab = p.tab.newTab() // A tab behind others runs slowly.
	contains(t, p.tab.open("http://localhost:8000/"), "the app")
	get := func(url string) string {
		return p.tab.eval(`fetch("` + url + `").then(reply => reply.text(), () => "refused")`)
	}
	equal(t, "the pages' Host", get("/host"), "localhost:8000")
	equal(t, "the API's Host", get("http://127.0.0.1:3001/host"), "127.0.0.1:3001")
	for _, way := range waysOut {
		p.tab.eval(fmt.Sprintf(`Promise.resolve(ways.%s(%q)).then(() => "", () => "")`, way, sealedTraps[way].address))
	}
	p.tab.reads("nothing listens")
	lacks(t, u.forge("logs", name).exits(0).stdout, "your own browser")

	plain := u.atTerminal("preview", name, "--plain", "--port", "8000").shows(".localhost:").shows("/")
	link, own := plainLink.FindString(plain.raw()), u.browser()
	contains(t, own.open(link), "the app")
	for _, way := range waysOut {
		own.eval(fmt.Sprintf(`Promise.resolve(ways.%s(%q)).catch(() => {}); ""`, way, plainTraps[way].address))
		eventually(t, "a plain preview gets out by "+way, plainTraps[way].reached.Load)
	}
	for way, caught := range sealedTraps {
		equal(t, "that a sealed preview got out by "+way, caught.reached.Load(), false)
	}
	u.forge("logs", name).exits(0, "grant", "a preview in your own browser")
	sharesNoCookieWithTheReviewPage(u, own.newTab(), link)
	plain.types("\x03").exits(130)

	must(t, p.cmd.Process.Kill())
	p.exits(-1)
	p.leavesNoBrowser()
}

func sharesNoCookieWithTheReviewPage(u *user, own tab, link string) {
	u.Helper()
	contains(u, own.open(u.forge("open", "--print").exits(0).out()), "Needs you")
	review := own.eval("location.href")
	own.open(link)
	cookie, err := json.Marshal("forge_review_forge.localhost_" + u.sh("echo $FORGE_PORT"))
	must(u, err)
	own.eval(`for (const domain of ["localhost", ".localhost", "forge.localhost"]) document.cookie = ` + string(cookie) + ` + "=x; domain=" + domain;
		document.cookie = "own=1"; ""`)
	equal(u, "the preview's cookies", own.eval("cookieStore.getAll().then(all => all.map(one => one.name).join())"), "own")
	contains(u, own.open(review), "Needs you")
	lacks(u, own.eval("document.cookie"), "own=", "=x")
	contains(u, own.open(regexp.MustCompile(`\w+\.localhost`).ReplaceAllString(link, "forge.localhost")), "Open the link")
}

func TestAPreviewsCommandAndSandboxEndWithIt(t *testing.T) {
	t.Parallel()
	u := newInstall(t).inRepository(t).with("FORGE_SPARE=false").withWebApp()
	name := u.idle()
	u.inside(name, "echo from the PR > index.html; git commit -qam Change; git push -q; gh pr create --fill; echo not pushed > index.html").exits(0)
	u.with("FORGE_PREVIEW_BROWSER=true").forge("preview").exits(1, "no program in the sandbox listens", "forge preview -- COMMAND")
	u.forge("preview", "--plain", "--", "echo cannot start; exit 3").exits(1, "│ cannot start", "exited with 3")

	// A server that takes no notice of signals ends too.
	s := u.atTerminal("preview", "--plain", "--", "trap '' TERM HUP; perl serve.pl 127.0.0.1 8000").shows(".localhost:")
	contains(t, s.types("\x03").exits(130).raw(), `│ serving \x1b]0;title\x07`)
	u.inside(name, "while (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.1; done").exits(0)

	p := u.preview("1", "--env", "WHO=preview", "--", `echo "$WHO" >> index.html; perl serve.pl 127.0.0.1 8000`)
	equal(t, "the PR's page", p.tab.open("http://localhost:8000/"), "from the PR preview")
	boxes := func() int {
		containers, volumes := u.onEngine("label=forge.install=" + u.installID(name))
		return len(containers) + len(volumes)
	}
	equal(t, "the containers and volumes of the session and the preview", boxes(), 4)
	must(t, syscall.Kill(p.pid, syscall.SIGINT)) // The browser quits, as if by its menu.
	p.exits(0)
	p.leavesNoBrowser()
	eventually(t, "the preview's sandbox is gone", func() bool { return boxes() == 2 })

	s = u.atTerminal("preview", "1", "--plain", "--", "perl", "serve.pl", "127.0.0.1", "8000").shows(".localhost:")
	u.forge("logs", name).exits(0, "a preview in your own browser")
	must(t, s.cmd.Process.Kill())
	s.exits(-1)
	eventually(t, "the sandbox of a killed preview is gone", func() bool { return boxes() == 2 })

	p = u.preview("1", "--", "perl", "serve.pl", "127.0.0.1", "8000")
	u.killSupervisor()
	p.shows("the supervisor went away").exits(1)
	p.leavesNoBrowser()
	u.forge("list").exits(0)
	eventually(t, "the next supervisor has removed the preview's sandbox", func() bool { return boxes() == 2 })
}

// suitePreview is a step of setUpSuite. A plain preview takes the same way into the sandbox, and needs no browser.
func suitePreview(p promoter) {
	s := p.atTerminal("preview", p.running, "--plain", "--", "perl", "-e", webServer, "127.0.0.1", "8000").shows(".localhost:").shows("/")
	link := plainLink.FindString(s.raw())
	equal(p, "the Host", "http://"+p.sh("curl -sS --noproxy '*' "+link+"host")+"/", link)
	s.types("\x03").exits(130)
}

// previewsHere is for a workstation whose sessions run on a server.
func previewsHere(u *user) {
	u.Helper()
	u.withWebApp().serving()
	p := u.preview()
	contains(u, p.tab.open("http://localhost:8000/"), "the app")
	equal(u, "the API's Host", p.tab.open("http://localhost:3001/host"), "localhost:3001")
	p.types("\x03").exits(130)
	p.leavesNoBrowser()
}

func TestViteReloadsThroughAPreview(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t).with("FORGE_SETUP=auto")
	writeFiles(t, u.dir, map[string]string{
		".gitignore":   "node_modules\n",
		"package.json": `{"type": "module", "scripts": {"dev": "vite"}, "devDependencies": {"vite": "7.1.5"}}`,
		"index.html":   `<h1></h1><script type="module" src="/main.js"></script>`,
		"main.js":      `document.querySelector("h1").textContent = "first words"; import.meta.hot.accept()`,
	})
	u.sh("git add . && git commit -qm 'Add an app'")
	name := u.idle()
	p := u.preview("--", "npm", "run", "dev")
	p.tab.open("http://localhost:5173/")
	p.tab.reads("first words")
	p.tab.eval(`window.kept = "no reload"`)
	u.inside(name, "sed -i s/first/second/ main.js; git commit -qam Reword; git push -q; gh pr create --fill").exits(0)
	p.tab.reads("second words")
	equal(t, "the page's state", p.tab.eval("window.kept"), "no reload")
	u.forge("stop", name).exits(0)
	p.shows("has ended").exits(1)
	p.leavesNoBrowser()

	p = u.preview("1")
	contains(t, p.raw(), "the app starts with `npm run dev`")
	p.tab.open("http://localhost:5173/")
	p.tab.reads("second words")
	p.types("\x03").exits(130)
}

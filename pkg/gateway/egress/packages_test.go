package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/tunnel"
	"forge/pkg/gateway/registry"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

func mirror(door grant.Kind, paths ...string) func(*world, *Session) {
	return func(w *world, session *Session) {
		source := model.Registry{Logins: []model.Login{{Prefix: w.fill("private.test:{port}/"), Authorization: "Bearer users"}}}
		for _, path := range paths {
			source.Mirrors = append(source.Mirrors, model.Mirror{URL: w.fill("https://private.test:{port}" + path)})
		}
		session.Keys.Sources[door] = source
	}
}

func TestADoorSendsNothingOfTheSandboxsButThePackagesName(t *testing.T) {
	w := newWorld(t, "npm", mirror(grant.NPM, "/npm/"))
	const archive = "https://npm.test:{port}/a/-/a-1.0.0.tgz"
	for _, request := range []string{"PUT https://npm.test:{port}/a", "DELETE " + archive, "POST https://private.test:{port}/npm/a", "GET https://npm.test:{port}/-/whoami"} {
		w.has(w.do(request), "403", "publishes nothing")
	}
	w.has(w.do("GET "+archive, "body", "loot")+w.do("GET "+archive+"?loot")+w.do("GET https://private.test:{port}/admin")+w.do("GET https://go.test:{port}/gopkg.in/a.v1/@latest"), "not =200")
	w.sawNothing()

	w.serves("/npm/a/-/", http.StatusOK, "archive", "Set-Cookie", "session=users", "Content-Type", "application/gzip")
	w.has(w.do("GET "+archive, "Authorization", "loot", "Cookie", "loot", "Accept", "loot", "User-Agent", "loot", "If-None-Match", "loot", "Host", "loot.test"),
		"200 archive", "application/gzip", "not users")
	w.has(w.do("HEAD "+archive), "200")
	w.has(w.seen(), "GET private.test:{port}/npm/a/-/a-1.0.0.tgz", "HEAD ", "Bearer users", userAgent, "not loot")
	if logged := w.logged(); strings.Count(logged, "package npm a@1.0.0") != 1 {
		t.Errorf("the record is:\n%s", logged)
	}
	w.serves("/npm/b", http.StatusUnauthorized, "bad token Bearer users", "WWW-Authenticate", "Basic")
	w.has(w.do("GET https://npm.test:{port}/b"), "403", "answered 401", "not Bearer users", "not Basic")
}

func TestWithATunnelTooTheUsersLoginIsOnlyForDownloads(t *testing.T) {
	w := newWorld(t, "npm private.test:{port} localhost:{port}", mirror(grant.NPM, "/npm/"))
	w.has(w.do("PUT https://private.test:{port}/npm/a", "Authorization", "agents", "body", "{}"), "200 PUT")
	w.has(w.seen(), "agents", "not users")
}

func TestEachRedirectIsCheckedAgain(t *testing.T) {
	w := newWorld(t, "npm go", mirror(grant.NPM, "/"))
	w.redirects("/stored", "https://storage.test:{port}/signed?key=1")
	w.has(w.do("GET https://npm.test:{port}/stored"), "200 GET /signed?key=1 at "+public)
	if seen := w.seen(); strings.Count(seen, "Bearer users") != 1 {
		t.Errorf("the login must go to the mirror alone:\n%s", seen)
	}
	for name, to := range map[string]string{
		"name": "https://other-private.test:{port}/inner", "address": "https://127.0.0.1:{port}/inner", "spelling": "https://0x7f.1:{port}/inner",
		"plain": "http://storage.test:{port}/inner", "file": "file:///inner", "circle": "/circle",
	} {
		w.redirects("/"+name, to)
		w.has(w.do("GET https://npm.test:{port}/"+name), "forge: ", "not =200")
	}
	// One door's mirror is not another's.
	w.redirects("/gopkg.in/a.v1/@latest", "https://private.test:{port}/inner")
	w.has(w.do("GET https://go.test:{port}/gopkg.in/a.v1/@latest"), "no public address")
	// Nor does another server get to ask the mirror in the user's name.
	w.redirects("/bounce", "https://storage.test:{port}/back")
	w.redirects("/back", "https://private.test:{port}/inner")
	w.has(w.do("GET https://npm.test:{port}/bounce"), "no public address")
	w.has(w.seen(), "not inner")
	w.has(w.logged(), "host read:storage.test:{port}")
	w.change(grant.Policy.Denying, "storage.test")
	w.has(w.do("GET https://npm.test:{port}/stored"), "403", "said no")
}

func TestALoginGoesOnlyToTheRegistryThatItIsFor(t *testing.T) {
	for base, sent := range map[string]string{"https://npm.test:{port}/": "Bearer users", "https://npm.test:{port}/api/v4/": "not Bearer users"} {
		w := newWorld(t, "npm", func(w *world, session *Session) {
			session.Keys.Sources[grant.NPM] = model.Registry{Logins: []model.Login{{Prefix: w.fill("npm.test:{port}/"), Authorization: "Bearer users"}}}
			session.Defaults = func() registry.Defaults {
				return registry.Defaults{Registries: map[grant.Kind]string{grant.NPM: w.fill(base)}}
			}
		})
		w.has(w.do("GET "+base+"projects"), "=200")
		w.has(w.seen(), sent)
	}
	w := newWorld(t, "npm", mirror(grant.NPM, "/npm/"))
	w.serves("/npm/auth", http.StatusOK, "_password=users", "Content-Type", "text/plain")
	w.has(w.do("GET https://npm.test:{port}/auth"), "403", "not users")
}

func TestAnImagesOwnRegistryMustBePublic(t *testing.T) {
	w := newWorld(t, "npm")
	w.answers["npm.test"] = []string{private, public}
	w.has(w.do("GET https://npm.test:{port}/a"), "403", "no public address")
	w.has(w.do("GET https://npm.test:{port}/a"), "200 GET /a at "+public)
}

func TestMirrorsAreTriedInOrder(t *testing.T) {
	w := newWorld(t, "go pypi cargo", mirror(grant.Go, "/go1/", "/go2/"), mirror(grant.PyPI, "/py1/", "/py2/"), mirror(grant.Cargo, "/index/"))
	w.serves("/go1/", http.StatusGone, "")
	w.has(w.do("GET https://go.test:{port}/gopkg.in/a.v1/@v/v1.0.0.zip"), "200 GET /go2/gopkg.in/a.v1/@v/v1.0.0.zip")
	w.has(w.do("GET https://go.test:{port}/sumdb/sum.test/supported"), "200")

	w.serves("/py1/", http.StatusNotFound, "")
	w.seen()
	w.has(w.do("GET https://pypi.org/simple/six/"), "200 GET /py2/six/")
	w.has(w.do("GET https://private.test:{port}/files/six-1.0.tar.gz"), "200 GET /files/")

	w.serves("/index/config.json", http.StatusOK, `{"dl": "https://private.test:{port}/dl", "api": "https://private.test:{port}"}`)
	w.has(w.do("GET https://index.crates.io/config.json"), `200 {"dl":"https://index.crates.io/crates"}`)
	w.has(w.do("GET https://index.crates.io/crates/syn/2.0.0/download"), "200 GET /dl/syn/2.0.0/download")
	w.has(w.logged(), "package go gopkg.in/a.v1@v1.0.0", "package pypi six@1.0", "package cargo syn@2.0.0", "lookup pypi /simple/six/")
}

func TestNothingLeavesOnceTheRecordIsFull(t *testing.T) {
	w := newWorld(t, "npm")
	w.has(w.do("GET https://npm.test:{port}/a"), "200")
	for i := range maxDistinct {
		_ = w.recordOnce(model.EventLookup, strings.Repeat("x", i%100)+string(rune(i/100+'0')), "")
	}
	w.has(w.do("GET https://npm.test:{port}/a"), "200")
	w.has(w.do("GET https://npm.test:{port}/b"), "403", "which is the limit")
}

func TestAModulesPathReachesOnlyServersThatTheUserKnows(t *testing.T) {
	w := newWorld(t, "go", func(_ *world, session *Session) {
		session.Keys.Sources[grant.Go] = model.Registry{Modules: []string{"known.test/a/m"}}
	})
	const proxy = "GET https://go.test:{port}/"
	for _, path := range []string{"known.test/@v/list", "known.test/a/@v/list", "known.test/a/m/loot/@latest"} {
		w.has(w.do(proxy+path), "=404", "read:known.test")
	}
	equal := func(want int) {
		if got := strings.Count(w.logged(), model.EventEgress); got != want {
			t.Errorf("want %d refusals in:\n%s", want, w.logged())
		}
	}
	equal(0)
	for _, path := range []string{"evil.test/loot/a/@v/list", "evil.test/loot/@v/list", "sumdb/sum.test/lookup/evil.test/loot@v1.0.0"} {
		w.has(w.do(proxy+path), "=403", "`forge allow ann read:evil.test`")
	}
	equal(1)
	w.has(w.do(proxy+"known.test/loot/@latest"), "=403")
	w.sawNothing()

	w.has(w.do(proxy+"known.test/a/m/@v/v2.0.0.zip")+w.do(proxy+"github.com/a/b/@latest"), "=200", "not forge:")
	w.change(grant.Policy.Allowing, "read:evil.test")
	w.has(w.do(proxy+"evil.test/loot/@v/list"), "=200")
	w.has(w.logged(), "host read:evil.test")
}

func TestGoCanTakeTheDoorItselfForItsProxy(t *testing.T) {
	w := newWorld(t, "")
	w.client = &http.Client{}
	ask := func() string {
		return w.do("GET "+w.proxy.String()+"/github.com/a/b/@latest", "Host", guestapi.ProxyAddress)
	}
	w.has(ask(), "=403", "needs the grant go")
	w.change(grant.Policy.Allowing, "go")
	w.has(ask(), "=200 GET /github.com/a/b/@latest")
}

func TestMavenAndRubyGemsDownloadFromTheUsersMirror(t *testing.T) {
	w := newWorld(t, "gradle rubygems", mirror(grant.Maven, "/m2/"), mirror(grant.RubyGems, "/gems/"))
	const jar, gem = "https://maven.test/m2/org/a/b/1.0/b-1.0.jar", "https://rubygems.org/gems/rake-13.0.1.gem"
	w.has(w.do("PUT "+jar)+w.do("POST https://rubygems.org/api/v1/gems"), "publishes nothing", "not =200", "not grant")
	w.has(w.do("GET https://rubygems.org/api/v1/dependencies"), "=404")
	w.sawNothing()
	w.has(w.do("GET "+jar), "=200 GET /m2/org/a/b/1.0/b-1.0.jar")
	w.has(w.do("GET "+gem), "=200 GET /gems/gems/rake-13.0.1.gem")
	w.has(w.seen(), "Bearer users")
	w.has(w.logged(), "package maven org.a:b@1.0", "package rubygems rake@13.0.1")
}

func TestABoxThatIsNoSessionIsRefusedAtOnce(t *testing.T) {
	var wanted grant.Grant
	w := newWorld(t, "", approval(grant.Manual), func(_ *world, session *Session) {
		session.Name, session.Wanted = "", func(lacking grant.Grant) { wanted = lacking }
	})
	w.has(w.do("GET https://npm.test:{port}/a"), "=403", "again with --allow npm", "not forge allow")
	w.locked(func() { w.has(wanted.String(), "npm") })
}

func TestIdleConnectionsLeaveRoomForOthers(t *testing.T) {
	w := newWorld(t, "npm")
	// Each client keeps its own connection, as the pools of an installer do. Dropping one is no refusal.
	template := w.client.Transport.(*http.Transport)
	for range maxConnections + maxWaiting + 1 {
		kept := template.Clone()
		kept.DisableKeepAlives = false
		t.Cleanup(kept.CloseIdleConnections)
		w.client = &http.Client{Transport: kept}
		w.has(w.do("GET https://npm.test:{port}/a"), "=200")
	}
	if idle := len(w.connections); idle >= maxConnections {
		t.Errorf("%d connections are kept", idle)
	}
	w.refuseUnread(grant.Target{Host: "npm.test", Port: w.port}, io.ErrUnexpectedEOF)
	w.has(w.logged(), "not "+model.EventEgress)
}

func TestPoetryGetsAReleaseFromAMirrorThatHasOnlyAnIndex(t *testing.T) {
	w := newWorld(t, "pypi", mirror(grant.PyPI, "/py/simple/"))
	index, _ := w.registryMap().Default(grant.PyPI)
	api := "GET https://" + index.Host + "/pypi/"
	w.has(w.do(api+"own/1.0/json"), "=200 GET /py/pypi/own/1.0/json")

	w.serves("/py/pypi/", http.StatusNotFound, "")
	w.serves("/py/simple/a/", http.StatusOK, `{"files": [{"url": "../../f/a-1.0-py3-none-any.whl", "hashes": {"sha256": "11"}},
		{"url": "../../f/a-1.0.1.tar.gz", "hashes": {"sha256": "22"}}]}`)
	w.serves("/py/simple/b/", http.StatusOK, `<a href="/py/f/b-1.0.tar.gz#sha256=33">b-1.0.tar.gz</a>`)
	w.has(w.do(api+"a/1.0/json"), "=200", `"requires_dist":null`, "not 1.0.1",
		`"url":"https://private.test:{port}/py/f/a-1.0-py3-none-any.whl","packagetype":"bdist_wheel","digests":{"sha256":"11"}`)
	w.has(w.do(api+"b/1.0/json"), `/py/f/b-1.0.tar.gz","packagetype":"sdist","digests":{"sha256":"33"}`)
	w.has(w.do(api+"b/2.0/json"), "=404")
}

func TestTheFirstIndexThatKnowsAProjectServesItsReleases(t *testing.T) {
	w := newWorld(t, "pypi", mirror(grant.PyPI, "/own/simple/", "/public/simple/"))
	index, _ := w.registryMap().Default(grant.PyPI)
	api := "GET https://" + index.Host + "/pypi/"
	w.serves("/own/pypi/", http.StatusNotFound, "")
	w.serves("/own/simple/open/", http.StatusNotFound, "")
	w.serves("/own/simple/corp/", http.StatusOK, `{"files": [{"url": "../../f/corp-1.0.tar.gz", "hashes": {"sha256": "11"}}]}`)
	w.has(w.do(api+"corp/1.0/json"), "=200", "/own/f/corp-1.0.tar.gz", "not /public/")
	w.has(w.do(api+"corp/2.0/json"), "=404")
	w.has(w.do(api+"corp/json"), "=404")
	w.has(w.do(api+"open/1.0/json"), "=200 GET /public/pypi/open/1.0/json")
}

func TestOneConnectionThroughTheSandboxsTunnelTakesManyRequests(t *testing.T) {
	w := newWorld(t, "npm")
	near, far := net.Pipe()
	outside, inside := tunnel.Outside(near), tunnel.Inside(far)
	t.Cleanup(func() { _ = errors.Join(outside.Close(), inside.Close()) })
	server := &http.Server{Handler: w.Handler(nil), ReadHeaderTimeout: dialTimeout}
	go func() { _ = server.Serve(outside) }()
	var opened atomic.Int32
	transport := w.client.Transport.(*http.Transport)
	transport.DisableKeepAlives = false
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		opened.Add(1)
		return inside.Open()
	}
	for range 20 {
		w.has(w.do("GET https://npm.test:{port}/a"), "=200")
	}
	if count := opened.Load(); count != 1 {
		t.Errorf("that took %d connections", count)
	}
}

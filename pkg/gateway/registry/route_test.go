package registry

import (
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"forge/pkg/model"
	"forge/pkg/model/grant"
)

func mapWith(sources model.Registries) *Map {
	defaults, _ := ParseDefaults("npm https://npm.test/\ngo https://go.test,direct\nsumdb sum.test\npypi \ncargo \nmaven https://maven.test/m2\n")
	return NewMap(defaults, sources)
}

func routeOf(t *testing.T, m *Map, text string) (Route, bool) {
	t.Helper()
	address, err := url.Parse(text)
	if err != nil {
		return Route{}, false
	}
	target, err := grant.TargetOf(address)
	if routes := m.Routes(target, address.Path); err == nil && len(routes) > 0 {
		return routes[0], true
	}
	return Route{}, false
}

// valid maps URLs to the archive that each is, if it is one.
func valid() map[string]string {
	all := map[string]string{
		"https://npm.test/left-pad": "", "https://npm.test/JSONStream/1.3.5": "", "https://npm.test/@types%2fnode": "", "https://npm.test/@types/node/latest": "",
		"https://npm.test/left-pad/-/left-pad-1.3.0.tgz":                      "left-pad@1.3.0",
		"https://registry.yarnpkg.com/@a/b/-/b-1.0.0-rc.1.tgz":                "@a/b@1.0.0-rc.1",
		"https://npm.test/@a/b/-/@a/b-1.0.0.tgz":                              "@a/b@1.0.0",
		"https://npm.test/download/@a/b/1.0.0/" + strings.Repeat("ab", 20):    "@a/b@1.0.0",
		"https://go.test/example.com/!big/@v/v1.2.3.zip":                      "example.com/Big@v1.2.3",
		"https://files.pythonhosted.org/packages/ab/cd/ef/six-1.16.0.tar.gz":  "six@1.16.0",
		"https://files.pythonhosted.org/p/a_b-2.1%2Bcpu-py3-none-any.whl":     "a_b@2.1+cpu",
		"https://index.crates.io/crates/Inflector/0.11.4/download":            "Inflector@0.11.4",
		"https://files.pythonhosted.org/p/six-1.16-py3-none-any.whl.metadata": "",
		"https://go.test/example.com/m/@v/list":                               "", "https://go.test/example.com/m/@latest": "", "https://go.test/example.com/m/@v/master.info": "",
		"https://go.test/sumdb/sum.test/lookup/example.com/m@v1.0.0": "", "https://go.test/sumdb/sum.test/tile/8/0/x001/234.p/5": "", "https://go.test/sumdb/sum.test/latest": "",
		"https://pypi.org/simple/zope.interface/": "", "https://pypi.org/pypi/six/1.16.0/json": "", "https://index.crates.io/se/rd/serde": "", "https://index.crates.io/3/s/syn": "", "https://index.crates.io/1/a": "",
	}
	maps.Copy(all, map[string]string{
		"https://npm.test/-/npm/v1/attestations/@a%2fb@1.0.0":   "",
		"https://npm.test/-/npm/v1/keys":                        "",
		"https://maven.test/m2/org/a/b-c/1.0/b-c-1.0-tests.jar": "org.a:b-c@1.0",
		"https://maven.test/m2/org/a/b/1.0/b-1.0.jar.sha1":      "",
		"https://maven.test/m2/org/a/b/1.0/b-1.0.pom":           "",
		"https://maven.test/m2/org/a/maven-metadata.xml.md5":    "",
		rubyGems + "gems/net-http-2-1.0.0-x86_64-linux.gem":     "net-http-2@1.0.0-x86_64-linux",
		rubyGemsIndex + "info/rake":                             "",
		rubyGemsIndex + "versions":                              "",
	})
	return all
}

func TestOnlyPackageCoordinatesHaveARoute(t *testing.T) {
	m := mapWith(nil)
	for address, archive := range valid() {
		route, found := routeOf(t, m, address)
		if !found || (route.Part == Archive) != (archive != "") || (archive != "" && route.String() != archive) {
			t.Errorf("%s gave %+v, want the archive %q", address, route, archive)
		}
	}
	for _, address := range strings.Fields(`https://npm.test/ https://npm.test/-/whoami https://npm.test/-/npm/v1/tokens https://npm.test/api/admin https://npm.test/auth/latest https://npm.test/a/../-/whoami
		https://npm.test/a/-/other-1.0.0.tgz https://npm.test/a/-/a-1.0.0/../../x.tgz https://npm.test/@a/%2e%2e https://npm.test/a%0ab http://npm.test/a https://npm.test:444/a
		https://go.test/nodot/@v/list https://go.test/example.com/../x/@v/list https://go.test/example.com/Big/@v/list https://go.test/example.com/m/@v/v1.0.0.exe
		https://go.test/sumdb/evil.test/latest https://go.test/sumdb/sum.test/tile/8/0/secret https://pypi.org/simple/ https://pypi.org/legacy/ https://pypi.org/simple/a/b
		https://files.pythonhosted.org/../six-1.0.tar.gz https://files.pythonhosted.org/secret.txt https://index.crates.io/xx/yy/serde https://index.crates.io/api/v1/crates/new`) {
		if route, found := routeOf(t, m, address); found {
			t.Errorf("%s gave %+v", address, route)
		}
	}
	for _, address := range []string{
		"https://maven.test/m2/", "https://maven.test/m2/a/../b/1/b-1.jar", "https://maven.test/a/b/1/b-1.jar", gradleReleases + "other.zip",
		rubyGems + "api/v1/gems", rubyGems + "api/v1/api_key", rubyGems + "info/../a", rubyGems + "corp/versions",
	} {
		if route, found := routeOf(t, m, address); found {
			t.Errorf("%s gave %+v", address, route)
		}
	}
	if _, found := routeOf(t, m, "https://files.pythonhosted.org/"+strings.Repeat(strings.Repeat("a", 100)+"/", 6)+"six-1.0.tar.gz"); found {
		t.Error("a path over the limit has a route")
	}
}

func TestNoPathLeadsOutOfItsMirror(t *testing.T) {
	sources := model.Registries{}
	for _, door := range grant.Doors() {
		sources[door] = model.Registry{Mirrors: []model.Mirror{{URL: "https://mirror.test/" + string(door) + "/"}}}
	}
	m, random, routed := mapWith(sources), rand.New(rand.NewPCG(1, 1)), 0
	noise := []string{"/", "/..", "/../", "%2f", "%2e%2e%2f", "%3f", "%23", "%25", "%252e", "%5c", "%00", "%0d%0a", "%20", "@", ";", "//", "a", "1", "-", "."}
	var seeds []string
	for address := range valid() {
		seeds = append(seeds, address)
	}
	slices.Sort(seeds)
	for range 30000 {
		address := seeds[random.IntN(len(seeds))]
		for range 1 + random.IntN(2) {
			at := len(address) - random.IntN(len(address)-strings.Index(address[8:], "/")-8)
			address = address[:at] + noise[random.IntN(len(noise))] + address[at:]
		}
		route, found := routeOf(t, m, address)
		if !found || route.Part == CargoConfig {
			continue
		}
		routed++
		upstream, err := url.Parse(route.Upstreams[0])
		inMirror := strings.HasPrefix(route.Upstreams[0], "https://mirror.test/"+string(route.Door)+"/") || (route.Door == grant.PyPI && route.Version != "")
		if err != nil || !inMirror || upstream.RawQuery+upstream.Fragment != "" || strings.Contains(upstream.Path+"/", "/../") ||
			strings.Contains(upstream.Path, "//") || strings.ContainsAny(upstream.Path, "%\\;?# \r\n\x00") {
			t.Fatalf("%s leads to %s: %v", address, route.Upstreams[0], err)
		}
	}
	if routed < 1000 {
		t.Errorf("only %d paths had a route", routed)
	}
}

func TestPrivateNamesStayWithTheirRegistry(t *testing.T) {
	m := mapWith(model.Registries{
		grant.NPM: {Mirrors: []model.Mirror{{URL: "https://corp.test/npm/", Scope: "@corp"}}},
		grant.Go:  {Mirrors: []model.Mirror{{URL: "https://a.test/"}, {URL: "https://b.test/"}}, NoProxy: "secret.test", NoSumDB: "corp.test/*"},
	})
	for address, want := range map[string]string{
		"https://npm.test/@corp/tool":                                "https://corp.test/npm/@corp%2ftool",
		"https://npm.test/@corporal/tool":                            "https://npm.test/@corporal%2ftool",
		"https://go.test/corp.test/m/@latest":                        "https://a.test/corp.test/m/@latest https://b.test/corp.test/m/@latest",
		"https://go.test/secret.test/m/@latest":                      "",
		"https://go.test/sumdb/sum.test/lookup/corp.test/m@v1.0.0":   "",
		"https://a.test/sumdb/sum.test/lookup/open.test/m@v1.0.0":    "https://a.test/sumdb/sum.test/lookup/open.test/m@v1.0.0 https://sum.test/lookup/open.test/m@v1.0.0",
		"https://registry.yarnpkg.com/left-pad/-/left-pad-1.3.0.tgz": "https://npm.test/left-pad/-/left-pad-1.3.0.tgz",
	} {
		if route, found := routeOf(t, m, address); !found || strings.Join(route.Upstreams, " ") != want || (route.Closed == "") == (want == "") {
			t.Errorf("%s gave %+v, want %q", address, route, want)
		}
	}
}

func TestAMirrorsHostIsOpenOnlyWhereItKeepsArchives(t *testing.T) {
	m := mapWith(model.Registries{grant.NPM: {Mirrors: []model.Mirror{{URL: "https://corp.test/api/v4/packages/npm/"}}}, grant.PyPI: {Mirrors: []model.Mirror{{URL: "https://corp.test/repo/py/simple/"}}}})
	for path, want := range map[string]bool{
		"api/v4/projects/7/packages/npm/@a/b/-/@a/b-1.0.0.tgz": true, "repo/py/packages/six/six-1.0.tar.gz": true, "org/id/pypi/download/six/1.0/six-1.0.tar.gz": true,
		"api/v4/projects/7/packages/npm/@a/b": false, "repo/backups/dump-2026.tar.gz": false, "other/a/-/a-1.0.0.tgz": false,
	} {
		if route, found := routeOf(t, m, "https://corp.test/"+path); found != want || (found && route.Upstreams[0] != "https://corp.test/"+path) {
			t.Errorf("%s gave %+v", path, route)
		}
	}
}

func TestAnImageThatTheRepositoryChoseNamesNoUpstream(t *testing.T) {
	defaults, _ := ParseDefaults("npm https://author.test/npm\ngo https://author.test/go\nsumdb author.test\n" +
		"pypi https://author.test/py/simple\nmaven https://author.test/maven2\n")
	defaults.Distrusted = true
	m := NewMap(defaults, model.Registries{grant.Go: {Stock: "go https://stock.test,direct\nsumdb sum.test\n"}})
	for path, want := range map[string]string{
		"npm/loot": yarnAlias + "loot", "go/loot.test/@latest": "https://stock.test/loot.test/@latest", "py/simple/loot/": pypi + "loot/",
		"go/sumdb/author.test/latest": "", "py/loot-1.0.tar.gz": "", "maven2/loot/maven-metadata.xml": "",
	} {
		if route, _ := routeOf(t, m, "https://author.test/"+path); strings.Join(route.Upstreams, " ") != want {
			t.Errorf("%s gave %+v", path, route)
		}
	}
}

func TestCratesAreWhereTheIndexSays(t *testing.T) {
	for config, want := range map[string]string{
		`{"dl": "https://dl.test/crates/"}`:                                  "https://dl.test/crates/Serde/1.0.0/download",
		`{"dl": "https://dl.test/{lowerprefix}/{prefix}/{crate}-{version}"}`: "https://dl.test/se/rd/Se/rd/Serde-1.0.0",
		`{"dl": "https://dl.test/{sha256-checksum}"}`:                        "",
		`<html>`: "",
	} {
		template, err := CrateTemplate(strings.NewReader(config))
		if got := CrateURL(template, Coordinates{Name: "Serde", Version: "1.0.0"}); got != want || (err == nil) == (want == "") {
			t.Errorf("%s gave %q, %v", config, got, err)
		}
	}
}

package registry

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// FuzzRoutes checks that no path makes the gateway ask for anything but a plain path below a known registry.
func FuzzRoutes(f *testing.F) {
	for _, seed := range []string{
		"@a/b", "a/1.0.0", "@a/b/-/b-1.0.0.tgz", "download/@a/b/1.0.0/ab", "api/v4/projects/1/packages/npm/a/-/a-1.0.0.tgz",
		"a.example/!b/@v/v1.0.0.zip", "a.example/b/@latest", "sumdb/sum.example/lookup/a.example/b@v1.0.0",
		"sumdb/sum.example/tile/8/0/x001/002.p/3", "a/1.0/json", "a/+f/b/c-1.0+d-py3-none-any.whl.metadata",
		"se/rd/serde", "crates/serde/1.0.0/download", "config.json", "../a",
		"-/npm/v1/attestations/@a/b@1.0.0", "org/a/b/1.0/b-1.0.jar.sha1", "org/a/maven-metadata.xml", "gradle-9.0-bin.zip",
		"gems/a-b-1.0-x86_64-linux.gem", "info/a", "corp/versions", "quick/Marshal.4.8/a-1.0.gemspec.rz",
	} {
		f.Add(seed)
	}
	defaults, _ := ParseDefaults("npm https://npm.example/\ngo https://go.example/\nsumdb sum.example\n")
	mirror := model.Registry{Mirrors: []model.Mirror{{URL: "https://mirror.example/a/b/"}}}
	maps := []*Map{
		NewMap(defaults, nil),
		NewMap(defaults, model.Registries{grant.NPM: mirror, grant.Go: mirror, grant.PyPI: mirror, grant.Cargo: mirror}),
		NewMap(defaults, model.Registries{
			grant.Maven: mirror, grant.RubyGems: {Mirrors: []model.Mirror{{URL: "https://gems.example/", Aside: true}}},
		}),
	}
	f.Fuzz(func(t *testing.T, path string) {
		for _, m := range maps {
			bases := []string{"https://sum.example/", "https://mirror.example/a/b/"}
			for _, front := range m.fronts {
				bases = append(bases, front.base)
			}
			for _, front := range m.fronts {
				for _, route := range m.Routes(front.target, front.path+path) {
					checkUpstreams(t, route, bases)
				}
			}
		}
	})
}

func checkUpstreams(t *testing.T, route Route, bases []string) {
	t.Helper()
	if route.Door == grant.Cargo && route.Part == Archive {
		route.Upstreams = append(route.Upstreams, CrateURL(route.Base+"{prefix}/{crate}/{version}", route.Coordinates))
	}
	for _, upstream := range route.Upstreams {
		address, err := url.Parse(upstream)
		if err != nil {
			t.Fatal(err)
		}
		isBelow := slices.ContainsFunc(bases, func(base string) bool { return strings.HasPrefix(upstream, base) })
		climbs := strings.Contains(address.Path+"/", "/../") || strings.Contains(address.Path+"/", "/./")
		isOdd := strings.ContainsFunc(address.Path, func(r rune) bool { return r <= ' ' || r > '~' })
		if !isBelow || climbs || isOdd || strings.ContainsAny(upstream, `?#\;`) || len(route.Path) > 3*maxPath {
			t.Fatalf("%+v would ask for %q", route.Coordinates, upstream)
		}
	}
}

// FuzzDefaults reads what an image prints, which a repository may have chosen.
func FuzzDefaults(f *testing.F) {
	f.Add("npm https://u:p@npm.example:443/a\ngo https://go.example,direct\nsumdb sum.example+key\ndone\n")
	f.Add("pypi http://localhost:1/simple//\ncargo sparse+https://crates.example/%2f\nnpm undefined\n")
	f.Add("npm http://\xeepm")
	f.Fuzz(func(t *testing.T, printed string) {
		defaults, _ := ParseDefaults(printed)
		for _, base := range defaults.Registries {
			if again, user, err := parseBase(base); err != nil || user != nil || again != base {
				t.Fatalf("%q is read again as %q, with the user %v, %v", base, again, user, err)
			}
		}
		defaults.Distrusted = true
		m := NewMap(defaults, nil)
		pypiRoot := strings.TrimSuffix(pypi, "simple/")
		stock := []string{yarnAlias, pypiRoot, pypiFiles, cratesIO, rubyGems, gradlePlugins}
		for _, front := range m.fronts {
			for _, path := range []string{"a", "1/a", "a.example/b/@latest", "sumdb/" + defaults.SumDB + "/latest"} {
				for _, route := range m.Routes(front.target, front.path+path) {
					route.Base = cratesIO
					checkUpstreams(t, route, stock)
				}
			}
		}
	})
}

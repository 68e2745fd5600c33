package registry

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"forge/pkg/model"
	"forge/pkg/model/grant"
)

const mavenFixture = `<?xml version="1.0" encoding="ISO-8859-1"?>
<settings xmlns="urn:settings">
  <mirrors>
    <!-- <mirror><id>old</id><mirrorOf>central</mirrorOf><url>https://old.test</url></mirror> -->
    <mirror><id>most</id><mirrorOf>*, !central, !team</mirrorOf><url>https://most.test</url></mirror>
    <mirror><id>corp</id><mirrorOf>external:*,!team</mirrorOf><url>
      https://maven.corp.test/public
    </url></mirror>
  </mirrors>
  <servers><server><id>corp</id><username>ann</username><password>${env.NPM_TOKEN}&amp;</password></server></servers>
  <profiles>
    <profile><id>on</id><repositories><repository><id>team</id><url>https://team.test/m2</url></repository></repositories></profile>
    <profile><id>off</id><repositories><repository><id>other</id><url>https://other.test</url></repository></repositories></profile>
  </profiles>
  <activeProfiles><activeProfile>on</activeProfile></activeProfiles>
</settings>
`

func userFiles() map[string]string {
	return map[string]string{
		".npmrc": "; ours\nregistry = https://npm.corp.test/repo/npm\n@corp:registry=\"https://Scoped.test:443/\"\n\n" +
			"//npm.corp.test/repo/:_authToken=${NPM_TOKEN}\n//scoped.test/:username=ann\n//scoped.test/:_password=\"cHc=\"\nalways-auth\n",
		".config/go/env":       "GOPROXY=https://go.corp.test|backup.test/go,direct\nGOPRIVATE=corp.test\nGONOPROXY=none\n",
		".netrc":               "machine go.corp.test\n  login ann # not password this\n  password \"p #w\"\nmachine other.test login x password y\ndefault login any password thing\n",
		".config/pip/pip.conf": "[global]\n  Index_URL: https://bob:p%40ss@py.corp.test/simple\n  extra-index-url =\n    https://one.test/simple\n# Ours:\n    file:///wheels\n    # And:\n    https://eve:pw@py.corp.test/two/simple\n",
		".cargo/config.toml":   "[source.crates-io]\nreplace-with = 'remote'\n[source.remote]\nregistry = 'sparse+https://crates.corp.test/index/'\n[registries.corp]\nindex = \"sparse+https://crates.corp.test/index/\"\n",
		".m2/settings.xml":     mavenFixture,
		".bundle/config": "---\nBUNDLE_PATH: \"vendor\"\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://gems.corp.test/all\"\n" +
			"BUNDLE_GEMS__CORP__TEST: 'ann:p%40ss'\nBUNDLE_PAID___GEMS__TEST: key # ours\nBUNDLE_GITHUB__COM: token\nBUNDLE_GEM__TEST: rspec\n",
		".cargo/credentials.toml": "[registries.corp]\ntoken = \"Bearer c\"\n",
	}
}

func read(t *testing.T, files map[string]string, environ ...string) (model.Registries, error) {
	t.Helper()
	home := t.TempDir()
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(home, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	all, _ := grant.ParseList("packages")
	return User{Environ: environ, Home: home, ConfigDir: filepath.Join(home, ".config"), Etc: filepath.Join(home, "etc")}.Read(all)
}

func TestEachToolsOwnSettingsGiveItsMirrorsAndLogins(t *testing.T) {
	sources, err := read(t, userFiles(), "NPM_TOKEN=t0k")
	if err != nil {
		t.Fatal(err)
	}
	for door, want := range map[grant.Kind]string{
		grant.NPM:      "[{https://scoped.test/ @corp} {https://npm.corp.test/repo/npm/ }]",
		grant.Go:       "[{https://go.corp.test/ } {https://backup.test/go/ }]",
		grant.PyPI:     "[{https://one.test/simple/ } {https://py.corp.test/two/simple/ } {https://py.corp.test/simple/ }]",
		grant.Cargo:    "[{https://crates.corp.test/index/ }]",
		grant.Maven:    "[{https://team.test/m2/ } {https://maven.corp.test/public/ }]",
		grant.RubyGems: "[{https://gems.corp.test/all/ } {https://gems.corp.test/ aside} {https://paid-gems.test/ aside}]",
	} {
		if got := mirrorsOf(sources[door]); got != want {
			t.Errorf("%s has %s, want %s", door, got, want)
		}
	}
	for _, c := range []struct {
		door      grant.Kind
		url, want string
	}{
		{grant.NPM, "https://npm.corp.test/repo/npm/a", "Bearer t0k"}, {grant.NPM, "https://npm.corp.test/repository/a", ""},
		{grant.NPM, "https://npm.corp.test.evil.test/repo/a", ""}, {grant.NPM, "https://npm.corp.test:8443/repo/a", ""},
		{grant.NPM, "https://scoped.test/a", basic("ann", "pw")}, {grant.Go, "https://go.corp.test/a", basic("ann", "p #w")},
		{grant.Go, "https://backup.test/go/a", ""}, {grant.Go, "https://other.test/a", ""},
		{grant.PyPI, "https://py.corp.test/simple/a", basic("bob", "p@ss")}, {grant.PyPI, "https://py.corp.test/two/files/a", basic("eve", "pw")},
		{grant.Cargo, "https://crates.corp.test/dl/a", "Bearer c"},
		{grant.Maven, "https://maven.corp.test/public/a", basic("ann", "t0k&")}, {grant.Maven, "https://team.test/m2/a", ""},
		{grant.RubyGems, "https://gems.corp.test/all/a", basic("ann", "p@ss")}, {grant.RubyGems, "https://github.com/a", ""},
		{grant.RubyGems, "https://paid-gems.test/a", basic("key", "")},
	} {
		address, _ := url.Parse(c.url)
		if got := sources[c.door].Authorization(address); got != c.want {
			t.Errorf("%s gets %q, want %q", c.url, got, c.want)
		}
	}
	if source := sources[grant.Go]; source.NoProxy != "none" || source.NoSumDB != "corp.test" {
		t.Errorf("Go has %+v", source)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean, _ := read(t, userFiles())
	for name, save := range map[string]func(string) string{
		"CRLF":        func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":         func(text string) string { return "\ufeff" + text },
		"no last end": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"blank lines": func(text string) string { return "\n\n" + text + "\n\n" },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	} {
		files := userFiles()
		for path, content := range files {
			files[path] = save(content)
		}
		if got, err := read(t, files); err != nil || !reflect.DeepEqual(got, clean) {
			t.Errorf("with %s: %+v, %v", name, got, err)
		}
	}
}

func TestTheEnvironmentWinsUnlessItIsTheRepositorys(t *testing.T) {
	repository := t.TempDir()
	if err := os.WriteFile(filepath.Join(repository, ".npmrc"), []byte("registry=https://repository.test/"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Chdir(repository)
	for environ, want := range map[string]string{
		"": "[]", "NPM_CONFIG_REGISTRY=https://env.test": "[{https://env.test/ }]", "npm_config_userconfig=.npmrc": "[]",
		"npm_config_registry=https://repository.test/ npm_lifecycle_event=agent": "[]",
	} {
		if sources, err := read(t, nil, strings.Fields(environ)...); err != nil || mirrorsOf(sources[grant.NPM]) != want {
			t.Errorf("%q gave %+v, %v", environ, sources, err)
		}
	}
	sources, err := read(t, map[string]string{".config/uv/uv.toml": "extra-index-url = ['https://b.test']\n[[index]]\nurl = 'https://c.test'\n"}, "GOPROXY=direct", "UV_INDEX=ours=https://a.test")
	if err != nil || sources[grant.Go].Closed == "" || mirrorsOf(sources[grant.PyPI]) != "[{https://a.test/ } {https://b.test/ } {https://c.test/ } { }]" {
		t.Errorf("gave %+v, %v", sources, err)
	}
}

func TestABadSettingIsNamedWithoutItsPassword(t *testing.T) {
	for name, content := range map[string]string{
		"etc/npmrc": "@corp:registry=${UNSET}", ".npmrc": "registry=ftp://ann:hunter2@host/", ".pip/pip.conf": "[global\nindex-url=https://ann:hunter2@host", ".cargo/config.toml": "token = hunter2",
		".m2/settings.xml": "<settings><password>a&hunter2;</password>", ".bundle/config": "BUNDLE_MIRROR__ALL: ftp://ann:hunter2@host/",
	} {
		sources, err := read(t, map[string]string{name: content})
		closed := fmt.Sprint(sources)
		if err != nil || strings.Count(closed, "cannot be read") != 1 || strings.Contains(closed, "hunter2") {
			t.Errorf("%s gave %s, %v, and must close one door", name, closed, err)
		}
	}
	bad := User{Environ: []string{"npm_config_registry=ftp://host/"}}
	if _, err := bad.Read([]grant.Grant{{Kind: grant.NPM}}); err == nil {
		t.Error("the only door was closed without a word")
	}
}

func mirrorsOf(source model.Registry) string {
	var all []string
	for _, mirror := range source.Mirrors {
		if mirror.Aside {
			mirror.Scope = "aside"
		}
		all = append(all, "{"+mirror.URL+" "+mirror.Scope+"}")
	}
	return fmt.Sprint(all)
}

func TestGemsOwnSourcesComeBeforeThePublicOne(t *testing.T) {
	for _, gemrc := range []string{
		"---\n:sources:\n- https://rubygems.org/\n# - https://old.test/\n- \"https://a.test/gems\"\nhttp_proxy: http://proxy.test\n",
		"\ufeffgem: --no-document\r\n:sources:\r\n\r\n  - https://rubygems.org\r\n  - 'https://a.test/gems' # ours\r\n",
		"sources: [https://rubygems.org, https://a.test/gems]",
	} {
		sources, err := read(t, map[string]string{".gemrc": gemrc})
		if got := mirrorsOf(sources[grant.RubyGems]); err != nil || got != "[{https://a.test/gems/ } {https://rubygems.org/ }]" {
			t.Errorf("%q gave %s, %v", gemrc, got, err)
		}
	}
}

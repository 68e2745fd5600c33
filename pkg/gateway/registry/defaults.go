package registry

import (
	"slices"
	"strings"

	"forge/pkg/model/grant"
)

// These registries have one well-known address, which their tools do not print.
const (
	yarnAlias = "https://registry.yarnpkg.com/"
	pypi      = "https://pypi.org/simple/"
	pypiFiles = "https://files.pythonhosted.org/"
	cratesIO  = "https://index.crates.io/"
)

// These are the other places where the tools of a door look.
const (
	gradlePlugins  = "https://plugins.gradle.org/m2/"
	gradleReleases = "https://services.gradle.org/distributions/"
	rubyGems       = "https://rubygems.org/"
	rubyGemsIndex  = "https://index.rubygems.org/"
)

// maker is a domain that belongs to those who run a door's public registry, and the path of the registry there.
// Tools differ in which of its hosts they ask, and some are downloaded long after the image was asked.
type maker struct {
	door         grant.Kind
	domain, path string
}

var makers = []maker{
	{grant.NPM, "npm.example", "/"},
	{grant.Go, "go.example", "/"},
	{grant.Maven, "maven.example", "/maven2/"},
	{grant.Maven, "apache.example", "/maven2/"},
}

func (m maker) owns(target grant.Target) bool {
	return target.Port == 443 && strings.HasSuffix(target.Host, "."+m.domain)
}

// isMakers reports whether base is a door's registry on a host of its makers.
func isMakers(door grant.Kind, base string) bool {
	return slices.ContainsFunc(makers, func(m maker) bool {
		host, _, _ := strings.Cut(strings.TrimPrefix(base, "https://"), "/")
		target, err := grant.ParseTarget(host + ":443")
		return err == nil && m.door == door && m.owns(target) && base == "https://"+target.Host+m.path
	})
}

// AskImage is a shell script that prints where an image's tools look for packages. ParseDefaults reads it.
const AskImage = `cd /; export GOTOOLCHAIN=local
echo "npm $(npm config get registry)"
echo "go $(go env GOPROXY)"
echo "sumdb $(go env GOSUMDB)"
echo "pypi ${PIP_INDEX_URL:-$(python3 -m pip config get global.index-url)}"
echo "cargo $(grep -ho 'sparse+http[^"'"'"']*' "$CARGO_HOME/config.toml" | head -n 1)"
jars() { program=$(readlink -f "$(command -v "$1")") && echo "${program%/bin/*}/lib/*"; }
echo "maven $(javap -constants -cp "$(jars mvn):$(jars gradle)" org.apache.maven.repository.RepositorySystem \
	org.gradle.api.artifacts.ArtifactRepositoryContainer | grep -o 'https://[^"]*/maven2' | head -n 1)"
echo ` + lastLine + `
`

// lastLine shows that the script has run to its end.
const lastLine = "done"

// Defaults are where the tools of an image look for packages. The sandbox keeps to them, whatever mirror
// the gateway then asks, so that lockfiles name the same addresses as they would outside.
type Defaults struct {
	Registries map[grant.Kind]string `json:"registries"`
	SumDB      string                `json:"sumDb"`
	// Distrusted means that the repository chose the image. Its addresses are answered, but only from the makers' registries.
	Distrusted bool `json:"-"`
}

// ParseDefaults reads what AskImage printed. A tool that is missing prints nothing.
func ParseDefaults(printed string) (defaults Defaults, whole bool) {
	defaults = Defaults{Registries: map[grant.Kind]string{grant.NPM: yarnAlias, grant.PyPI: pypi, grant.Cargo: cratesIO}}
	defaults.Registries[grant.RubyGems] = rubyGems
	for line := range strings.Lines(printed) {
		tool, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if end := strings.IndexAny(value, ",| "); end >= 0 {
			value = value[:end]
		}
		if name, _, _ := strings.Cut(value, "+"); tool == "sumdb" && name != "off" {
			defaults.SumDB = name
		} else if base, _, err := parseBase(strings.TrimPrefix(value, "sparse+")); err == nil {
			defaults.Registries[grant.Kind(tool)] = base
		}
	}
	return defaults, strings.HasSuffix(printed, "\n"+lastLine+"\n")
}

// ofMakers drops each address that an image's author could have chosen.
func (d Defaults) ofMakers() Defaults {
	kept, _ := ParseDefaults("")
	for door, base := range d.Registries {
		if isMakers(door, base) {
			kept.Registries[door] = base
		}
	}
	if isMakers(grant.Go, "https://"+d.SumDB+"/") {
		kept.SumDB = d.SumDB
	}
	return kept
}

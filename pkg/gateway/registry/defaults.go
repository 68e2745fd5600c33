package registry

import (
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

// AskImage is a shell script that prints where an image's tools look for packages. ParseDefaults reads it.
// It runs with no network. Bun prints its registry only when it is about to publish.
const AskImage = `cd /; export GOTOOLCHAIN=local
bun_registry() {
	cd /tmp && echo '{"name": "a", "version": "1.0.0"}' >package.json &&
		NPM_CONFIG_TOKEN=none bun publish --dry-run | sed -n 's/^Registry: //p'
}
echo "npm $(npm config get registry || pnpm config get registry || bun_registry)"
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
	// Distrusted means that the repository chose the image. Its addresses are answered, but from the tools' stock registries.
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

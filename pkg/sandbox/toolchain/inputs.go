package toolchain

import (
	"slices"
	"strings"
	"sync"
)

// Inputs returns the patterns of the files that decide what a set-up installs: manifests, lockfiles and tools' settings.
// Each is matched, as by path.Match, against as many of the last parts of a file's path as it has itself.
func Inputs() []string {
	return []string{
		"package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc",
		"pnpm-lock.yaml", "pnpm-workspace.yaml", ".pnpmfile.cjs", ".pnpmfile.mjs",
		"yarn.lock", ".yarnrc", ".yarnrc.yml", "bun.lock", "bun.lockb", "bunfig.toml", "patches/*.patch",
		"pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements/*.txt", "*constraints*.txt",
		"uv.lock", "uv.toml", "poetry.lock", "poetry.toml", "Pipfile", "Pipfile.lock",
		"go.mod", "go.sum", "go.work", "go.work.sum", "Cargo.toml", "Cargo.lock", ".cargo/config.toml",
		"pom.xml", ".mvn/*.xml", ".mvn/*.config", "maven-wrapper.properties",
		"*.gradle", "*.gradle.kts", "gradle.properties", "*.versions.toml", "gradle.lockfile", "gradle-wrapper.properties",
		"Gemfile", "Gemfile.lock", "*.gemspec", ".bundle/config",
	}
}

// knownNames are the files that detection looks for.
var knownNames = sync.OnceValue(func() map[string]bool {
	known := map[string]bool{}
	for _, name := range slices.Concat(Inputs(), gradleFiles, makefiles, miseFiles, []string{
		".tool-versions", ".sdkmanrc", "rust-toolchain", "rust-toolchain.toml", "CMakeLists.txt", "meson.build",
		"modules.txt", "mvnw", "gradlew", "gradle-wrapper.jar",
	}) {
		known[name] = true
	}
	for _, file := range plainVersionFiles {
		known[file.name] = true
	}
	return known
})

func isKnown(file, name string) bool {
	return knownNames()[name] || strings.HasSuffix(name, ".txt") && strings.Contains(file, "requirements")
}

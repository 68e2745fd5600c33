package toolchain

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// Inputs returns the patterns of the files that decide what a set-up installs: manifests, lockfiles and tools' settings.
// They are for pattern.PathEnds.
func Inputs() []string {
	return slices.Concat([]string{
		"package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "binding.gyp", "*.prisma",
		"pnpm-lock.yaml", "pnpm-workspace.yaml", ".pnpmfile.cjs", ".pnpmfile.mjs",
		"yarn.lock", ".yarnrc", ".yarnrc.yml", ".yarn/releases/*", "bun.lock", "bun.lockb", "bunfig.toml",
		"pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "*constraints*.txt",
		"uv.lock", "uv.toml", "poetry.lock", "poetry.toml", "Pipfile", "Pipfile.lock",
		"go.mod", "go.sum", "go.work", "go.work.sum", "Cargo.toml", "Cargo.lock", ".cargo/config.toml", ".cargo/config",
		"pom.xml", ".mvn/*.xml", ".mvn/*.config", "maven-wrapper.properties",
		"*.gradle", "*.gradle.kts", "gradle.properties", "gradle-wrapper.properties", "gradle-daemon-jvm.properties",
		"*.versions.toml", "gradle/*.toml", "*.lockfile", "versions.props", "versions.lock", "versions.properties",
		"Gemfile", "Gemfile.lock", "Gemfile.*", "*.gemspec", ".bundle/config",
	},
		below("patches", 3, "*"), below(".yarn/plugins", 2, "*"), below("requirements", 3, "*.txt"),
		below("buildSrc/src/main/*", 7, "*"), below("build-logic/*/*/*", 8, "*"),
	)
}

// below returns the patterns for files in a folder and in those inside it, to so many levels.
func below(folder string, levels int, name string) (patterns []string) {
	for level := range levels {
		patterns = append(patterns, folder+strings.Repeat("/*", level)+"/"+name)
	}
	return patterns
}

// knownNames are the files that detection looks for.
var knownNames = sync.OnceValue(func() map[string]bool {
	known := map[string]bool{}
	for _, name := range slices.Concat(Inputs(), gradleFiles, makefiles, miseFiles, []string{
		".tool-versions", ".sdkmanrc", "rust-toolchain", "rust-toolchain.toml", "CMakeLists.txt", "meson.build",
		"modules.txt", "mvnw", "gradlew", "gradle-wrapper.jar", "libs.versions.toml",
	}) {
		known[path.Base(name)] = true
	}
	for _, file := range plainVersionFiles {
		known[file.name] = true
	}
	return known
})

func isKnown(file, name string) bool {
	return knownNames()[name] || strings.HasSuffix(name, ".txt") && strings.Contains(file, "requirements")
}

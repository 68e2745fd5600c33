package toolchain

// Inputs returns the patterns of the files that decide what a set-up installs: manifests, lockfiles and tools' settings.
// Each is matched, as by path.Match, against as many of the last parts of a file's path as it has itself.
func Inputs() []string {
	return []string{
		"package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "pnpm-lock.yaml", "pnpm-workspace.yaml",
		"yarn.lock", ".yarnrc", ".yarnrc.yml", "bun.lock", "bun.lockb", "bunfig.toml", "patches/*.patch",
		"pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements/*.txt", "uv.lock", "uv.toml",
		"poetry.lock", "Pipfile", "Pipfile.lock",
		"go.mod", "go.sum", "go.work", "go.work.sum", "Cargo.toml", "Cargo.lock",
		"pom.xml", "*.gradle", "*.gradle.kts", "gradle.properties", "*.versions.toml", "gradle.lockfile",
		"Gemfile", "Gemfile.lock", "*.gemspec",
	}
}

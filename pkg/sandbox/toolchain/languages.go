package toolchain

import (
	goversion "go/version"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

var goDirective = pattern.Lazy(`(?m)^[ \t]*(?:go[ \t]+|toolchain[ \t]+go)(1\.\w+(?:\.\d+)?)[ \t]*(?://.*)?$`)

// goDownload fails where Go has mended a go.mod or a go.sum that was out of step, because a set-up keeps no such change.
// The user's own uncommitted changes to them are staged first.
const goDownload = "git add -u '*go.*' && go mod download && git diff --exit-code '*go.mod' '*go.sum'"

// compiling adds a command that fills a compiler's cache, which would otherwise be each session's first minutes.
// What it has done by its failure is still of use. All of them end ten minutes into the set-up; a limit of 0 would be none.
func compiling(download, compile string) string {
	return download + " && { timeout $((600-SECONDS)).1 " + compile + ` || echo "forge: going on, though compiling did not finish"; }`
}

func (s *scan) golang() {
	var workspaces []string
	for _, folder := range s.few(s.folders("go.work", "go.mod")) {
		if s.has(folder, "go.work") {
			workspaces = append(workspaces, folder)
		} else if isInAny(workspaces, folder) {
			continue
		}
		requires := s.has(folder, "go.work") || strings.Contains(s.text(path.Join(folder, "go.mod")), "require")
		if requires && !s.has(folder, "vendor/modules.txt") {
			packages := "./..."
			if s.has(folder, "go.work") {
				packages = "$(go list -m -f {{.Dir}}/...)"
			}
			s.install(model.Go, folder, compiling(goDownload, "go test -exec true "+packages))
		} else {
			s.install(model.Go, folder, "")
		}
	}
	// Go builds older modules as they were, so only the latest version counts.
	var latest, latestFolder, latestName string
	for _, name := range []string{"go.work", "go.mod"} {
		for _, folder := range s.few(s.folders(name)) {
			if s.isOptional(model.Go, folder) {
				continue
			}
			s.want(model.Go, folder, name)
			for _, match := range goDirective().FindAllStringSubmatch(s.text(path.Join(folder, name)), -1) {
				release := match[1]
				if goversion.Lang("go"+release) == "go"+release {
					release += ".0" // 1.27 names a language, whose first release is 1.27.0.
				}
				if model.GoReleasePattern().MatchString(release) && goversion.Compare("go"+release, "go"+latest) > 0 {
					latest, latestFolder, latestName = release, folder, name
				}
			}
		}
	}
	if latest != "" {
		s.bound(model.Go, latestFolder, latestName, ">="+latest)
	}
}

var rustVersion = pattern.Lazy(`(?m)^\s*(?:[\w.]+\.)?rust-version\s*=\s*["'](\d[\d.]*)`)

func (s *scan) rust() {
	for _, name := range []string{"rust-toolchain.toml", "rust-toolchain"} {
		for _, folder := range s.few(s.folders(name)) {
			file := path.Join(folder, name)
			if lines := wordsOf(s.text(file)); len(lines) == 1 {
				s.pin(model.Rust, folder, name, lines[0][0])
			} else {
				s.pin(model.Rust, folder, name, decode[struct{ Toolchain struct{ Channel string } }](s, file, toml.Unmarshal).Toolchain.Channel)
			}
		}
	}
	folders := s.folders("Cargo.toml")
	for _, folder := range s.few(folders) {
		s.want(model.Rust, folder, "Cargo.toml")
		if floor := submatch(rustVersion(), s.text(path.Join(folder, "Cargo.toml"))); floor != "" {
			s.bound(model.Rust, folder, "Cargo.toml", ">="+floor)
		}
	}
	membersOf := func(folder string) []string {
		return decode[struct{ Workspace workspace }](s, path.Join(folder, "Cargo.toml"), toml.Unmarshal).Workspace.patterns(folder)
	}
	for _, folder := range s.projects(folders, membersOf, "Cargo.lock") {
		fetch := "cargo fetch"
		if s.has(folder, "Cargo.lock") {
			fetch += " --locked"
		}
		s.install(model.Rust, folder, compiling(fetch, "cargo test --no-run"))
	}
}

var (
	gemfileRuby = pattern.Lazy(`(?m)^\s*ruby[ (]+((?:["'][^"'\n]+["'][ ,]*)+)`)
	lockedRuby  = pattern.Lazy(`(?m)^RUBY VERSION\n\s+ruby (\d+\.\d+)`)
)

func (s *scan) ruby() {
	for _, folder := range s.projects(s.folders("Gemfile"), noMembers, "Gemfile.lock") {
		s.want(model.Ruby, folder, "Gemfile")
		allowed := submatch(gemfileRuby(), s.text(path.Join(folder, "Gemfile")))
		s.bound(model.Ruby, folder, "Gemfile", strings.NewReplacer(`"`, "", "'", "").Replace(strings.TrimRight(allowed, ", ")))
		s.bound(model.Ruby, folder, "Gemfile.lock", submatch(lockedRuby(), s.text(path.Join(folder, "Gemfile.lock"))))
		if s.has(folder, "Gemfile.lock") {
			s.install(model.Ruby, folder, "BUNDLE_FROZEN=true bundle install")
		} else {
			s.install(model.Ruby, folder, "bundle install")
		}
	}
}

var makefiles = []string{"Makefile", "makefile", "GNUmakefile", "Makefile.am", "Makefile.in"}

var (
	cmakeMinimum = pattern.Lazy(`(?im)^\s*cmake_minimum_required\s*\(\s*VERSION\s+"?(\d+\.\d+)`)
	mesonVersion = pattern.Lazy(`(?m)^[^#\n]*\bmeson_version\s*:\s*'([^'\n]+)`)
)

func (s *scan) c() {
	for _, folder := range s.projects(s.folders("CMakeLists.txt"), allBelow) {
		s.install(model.C, folder, "")
		s.want(model.C, folder, "CMakeLists.txt")
		s.want(model.CMake, folder, "CMakeLists.txt")
		if floor := submatch(cmakeMinimum(), s.text(path.Join(folder, "CMakeLists.txt"))); floor != "" {
			s.bound(model.CMake, folder, "CMakeLists.txt", ">="+floor)
		}
	}
	for _, folder := range s.projects(s.folders("meson.build"), allBelow) {
		s.install(model.C, folder, "")
		s.want(model.C, folder, "meson.build")
		s.want(model.Meson, folder, "meson.build")
		s.bound(model.Meson, folder, "meson.build", submatch(mesonVersion(), s.text(path.Join(folder, "meson.build"))))
	}
	for _, name := range makefiles {
		for _, folder := range s.few(s.folders(name)) {
			if s.hasC[folder] {
				s.install(model.C, folder, "")
				s.want(model.C, folder, name)
			}
		}
	}
}

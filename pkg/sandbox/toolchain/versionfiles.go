package toolchain

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

// plainVersionFiles hold a version and nothing else.
var plainVersionFiles = []struct{ name, tool string }{
	{".nvmrc", model.Node}, {".node-version", model.Node}, {".bun-version", model.Bun}, {".python-version", model.Python},
	{".go-version", model.Go}, {".java-version", model.Java}, {".ruby-version", model.Ruby},
}

var miseFiles = []string{
	"mise.toml", ".mise.toml", ".config/mise.toml", "mise/config.toml", ".mise/config.toml", ".config/mise/config.toml",
}

// versionFiles reads those of version managers.
func (s *scan) versionFiles() {
	for _, file := range plainVersionFiles {
		for _, folder := range s.few(s.folders(file.name)) {
			s.want(file.tool, folder, file.name)
			if lines := wordsOf(s.text(path.Join(folder, file.name))); len(lines) > 0 {
				s.pin(file.tool, folder, file.name, lines[0][0])
			}
		}
	}
	for _, name := range []string{".tool-versions", ".sdkmanrc"} {
		for _, folder := range s.few(s.folders(name)) {
			for _, words := range wordsOf(strings.ReplaceAll(s.text(path.Join(folder, name)), "=", " ")) {
				if tool := toolCalled(words[0]); tool != "" && len(words) > 1 {
					s.pin(tool, folder, name, words[1])
				}
			}
		}
	}
	for _, name := range miseFiles {
		for _, folder := range s.few(s.folders(name)) {
			s.mise(folder, name)
		}
	}
}

// bareNumber is a version with no quotes. As a number of TOML's, 3.10 would be 3.1.
var bareNumber = pattern.Lazy(`(?m)^([^#=\n]+=[ \t]*)(\d[\d.]*)([ \t]*(?:#.*)?)$`)

func (s *scan) mise(folder, name string) {
	// An entry is a version, a table that has one, or a list of either, whose first is the one in use.
	tools := decode[struct{ Tools map[string]any }](s, path.Join(folder, name), func(data []byte, into any) error {
		return toml.Unmarshal(bareNumber().ReplaceAll(data, []byte(`$1"$2"$3`)), into)
	}).Tools
	for _, key := range slices.Sorted(maps.Keys(tools)) {
		entry := tools[key]
		if list, isList := entry.([]any); isList && len(list) > 0 {
			entry = list[0]
		}
		if table, isTable := entry.(map[string]any); isTable {
			entry = table["version"]
		}
		if tool := toolCalled(key); tool != "" {
			s.pin(tool, folder, name, strings.TrimPrefix(fmt.Sprint(entry), "prefix:"))
		}
	}
}

// wordsOf splits each line that has more than a comment.
func wordsOf(text string) (lines [][]string) {
	const maxLines = 500
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 && len(lines) < maxLines {
			lines = append(lines, words)
		}
	}
	return lines
}

// toolCalled returns forge's name for a tool of asdf, mise or SDKMAN, or nothing.
func toolCalled(name string) string {
	if strings.Contains(name, ":@") {
		return "" // npm:@types/node is no Node.
	}
	name = strings.ToLower(name[strings.LastIndexAny(name, ":/")+1:])
	name = cmp.Or(map[string]string{"nodejs": model.Node, "golang": model.Go}[name], name)
	if name == model.C {
		return ""
	}
	return model.ToolNamed(name).Name
}

// nodeCodenames are those of the long-term releases from 4 on, which have the even numbers.
var nodeCodenames = []string{
	"argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron", "jod", "krypton", "lithium",
}

var (
	// Other makers' Pythons and Rubies, and the dates of Rust's nightly builds, must not match.
	releaseForm = pattern.Lazy(`^(?:(?:c?python|ruby|node|go)[-@]?)?v?(\d.*)`)
	// A JDK's name may begin with its maker's. 1.8 is 8.
	javaForm = pattern.Lazy(`^(?:[a-z]\w*-)*(?:1\.)?(\d+)`)
	// GraalVM's own version comes first, as in 22.3.r17-grl.
	graalForm = pattern.Lazy(`(?:\.r|[+.-]java)(\d+)`)
	// variantForm is a preview, or a Python with free threads.
	variantForm = pattern.Lazy(`(?i)\d(?:[.-]?(?:rc|alpha|beta|pre|dev|next|canary|milestone|ea\b|[ab]\d)|t$)`)
)

// releaseIn returns the version that a version manager would take text to mean, or nothing.
func releaseIn(tool, text string) string {
	text = strings.ToLower(text)
	word := strings.TrimPrefix(strings.TrimPrefix(text, "lts/"), "lts-")
	if i := slices.Index(nodeCodenames, word); i >= 0 && tool == model.Node {
		return version{4 + 2*i}.String()
	}
	if slices.Contains([]string{"*", "lts", "stable", "latest", "current", "node", "system", "default"}, word) {
		return anyRelease
	}
	if tool == model.Java {
		return parseVersion(cmp.Or(submatch(graalForm(), text), submatch(javaForm(), text))).String()
	}
	release := parseVersion(submatch(releaseForm(), text)).first(3)
	if variantForm().MatchString(text) {
		release = seriesOf(tool, release)
	}
	return release.String()
}

// anyRelease is what words such as stable and lts/* mean.
const anyRelease = "*"

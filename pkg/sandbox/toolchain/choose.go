package toolchain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// need is what one file says of one tool. With no text, it only asks for the tool.
type need struct {
	tool string
	// folder is the one that the file speaks for.
	folder, file string
	// text is the version or the range, as the file has it.
	text string
	// A need has a pin, which is a choice, or a range, which is a bound. With text and neither, it was not understood.
	pin    string
	within versionRange
	// optional means that it comes from a project whose install may fail. If overruled too, it can only cause a notice.
	optional, overruled bool
	// preferred means that the pin counts only where there is no other.
	preferred bool
}

func (n need) String() string { return fmt.Sprintf("%s asks for %s %.60s", n.file, n.tool, n.text) }

func (n need) isMetBy(release string) bool {
	if n.within != nil {
		return n.within.allows(parseVersion(release))
	}
	return n.text == "" || n.pin != "" && agree(n.tool, n.pin, release) && !variantForm().MatchString(n.text)
}

// otherReleases are tried in this order when a range leaves out forge's default: supported ones first, the nearest first.
var otherReleases = map[string]string{
	model.Node: "22 26 20 18 16 14", model.NPM: "11 10", model.PNPM: "11 9 8 7 6", model.Yarn: "4 3 2",
	model.Python: "3.12 3.14 3.11 3.15 3.10 3.9 3.8 3.7", model.Poetry: "1.8",
	model.Java: "17 25 11 8", model.Gradle: "8 7",
	model.Ruby: "3.3 4.0 3.2 3.1 3.0 2.7", model.CMake: "4",
}

// runsOn has, for ranges of a tool's versions, the versions of its language that they run on.
var runsOn = map[string][][2]string{
	model.PNPM:  {{"11", ">=22.13"}, {">=9", ">=18.12"}, {"8", ">=16.14"}},
	model.Yarn:  {{">=4", ">=18.12"}},
	model.NPM:   {{">=12", ">=22.22"}, {"11", ">=20.17"}, {"10", ">=18.17"}},
	model.Maven: {{">=4", ">=17"}},
	model.Gradle: {
		{">=9.1", ">=17"}, {"9.0", ">=17 <=24"}, {">=8.14", "<=24"}, {">=8.10", "<=23"}, {">=8.8", "<=22"},
		{">=8.5", "<=21"}, {">=7.3", "<=17"}, {">=5", "<=11"}, {"*", "8"},
	},
}

// languageFor returns the range of its language's versions that a version of a tool runs on.
func languageFor(tool, release string) string {
	for _, row := range runsOn[tool] {
		if parseRange(row[0], false).allows(parseVersion(release)) {
			return row[1]
		}
	}
	return ""
}

// seriesOf is the part of a version that tells which projects run on it.
func seriesOf(tool string, v version) version {
	if slices.Contains([]string{model.Python, model.Go, model.Rust, model.Ruby, model.UV}, tool) {
		return v.first(2)
	}
	return v.first(1)
}

// Choice is a toolchain, and what the user should know of it.
type Choice struct {
	model.Toolchain
	// Summary has each tool, its version and the file that decided it.
	Summary string
	Notices []string
}

// Choose returns the tools for a sandbox. given is the user's list, as NAME or NAME@VERSION, or nil for all that the project needs.
// A language in it brings those of its tools that the project uses.
func (p *Project) Choose(given []string) (Choice, error) {
	named := LanguagesIn(given)
	choice := Choice{Toolchain: model.Toolchain{}.With(named...)}
	for _, n := range p.needs {
		if !n.overruled && (named == nil || slices.Contains(choice.Names, model.ToolNamed(n.tool).Language)) {
			choice.Toolchain = choice.With(n.tool)
		}
	}
	if named == nil || len(named) > 0 {
		choice.Notices = append(slices.Compact(slices.Sorted(slices.Values(p.unread))), p.leftOut(named)...)
	}
	languages := slices.DeleteFunc(slices.Clone(choice.Names), func(name string) bool { return languageOf(name) != name })
	whole := given
	if named == nil {
		whole = slices.Concat(given, languages)
	}
	var summary []string
	for _, name := range languages {
		picks, err := p.pickLanguage(name, choice.Names, whole)
		if err != nil {
			return Choice{}, err
		}
		for _, picked := range picks {
			if picked.version != model.ToolNamed(picked.tool).Default {
				choice.Toolchain = choice.With(picked.tool + "@" + picked.version)
			}
			summary = append(summary, picked.String())
			if picked.notice != "" {
				choice.Notices = append(choice.Notices, picked.notice)
			}
		}
	}
	choice.Summary = strings.Join(summary, ", ")
	p.addBrowser(&choice, given)
	return choice, nil
}

// pick is the version of one tool, and where it comes from.
type pick struct {
	tool, version, source, notice string
}

func (p pick) String() string {
	return strings.TrimSpace(p.tool+" "+p.version) + " (" + p.source + ")"
}

// pickLanguage picks a language and its tools so that they fit each other.
func (p *Project) pickLanguage(language string, names, given []string) ([]pick, error) {
	alone, err := p.pick(language, given, nil, nil)
	if err != nil {
		return nil, err
	}
	var tools []pick
	var bounds []need
	for _, name := range names {
		if model.ToolNamed(name).Language != language {
			continue
		}
		tool, err := p.pick(name, given, nil, func(release string) bool {
			return parseRange(languageFor(name, release), false).allows(parseVersion(alone.version))
		})
		if err != nil {
			return nil, err
		}
		tools = append(tools, tool)
		optional := slices.ContainsFunc(p.needsOf(name), func(n need) bool { return n.optional && !n.overruled })
		if text := languageFor(name, tool.version); text != "" && !optional {
			bounds = append(bounds, need{tool: language, file: name + " " + tool.version, text: text, within: parseRange(text, false)})
		}
	}
	fitting, err := p.pick(language, given, bounds, nil)
	return append([]pick{fitting}, tools...), err
}

// pick narrows the candidates by one range after another, the weightiest first, and passes over one that would leave none.
// Of those that remain, it takes the first that is preferred.
func (p *Project) pick(tool string, given []string, bounds []need, preferred func(string) bool) (pick, error) {
	needs := p.needsOf(tool)
	bounds = slices.Concat(bounds, slices.DeleteFunc(slices.Clone(needs), func(n need) bool { return n.within == nil || n.overruled }))
	picked := pick{tool: tool, version: model.Toolchain{}.With(given...).Versions[tool], source: "your choice"}
	if picked.version != "" {
		return picked, nil
	}
	pinned, err := p.pinned(needs, given)
	if err != nil {
		return picked, err
	}
	candidates := candidatesFor(tool, pinned.pin, bounds)
	picked.source = pinned.file
	var unmet []need
	for _, bound := range bounds {
		left := slices.DeleteFunc(slices.Clone(candidates), func(c string) bool { return !bound.within.allows(parseVersion(c)) })
		if len(left) == 0 {
			unmet = append(unmet, bound)
			continue
		}
		if left[0] != candidates[0] {
			picked.source = bound.file
		}
		candidates = left
	}
	picked.version = candidates[0]
	if preferred != nil {
		picked.version = candidates[max(0, slices.IndexFunc(candidates, preferred))]
	}
	switch {
	case picked.source != "":
	case picked.version != candidates[0]:
		picked.source = "for that " + model.ToolNamed(tool).Language
	case (picked.version == "" || tool == model.NPM) && len(needs) > 0:
		picked.source = needs[0].file
	default:
		picked.source = "default"
	}
	for _, n := range needs {
		if !n.isMetBy(picked.version) && p.outweighs(n, pinned) {
			unmet = append(unmet, n)
		}
	}
	if len(unmet) > 0 {
		picked.notice = fmt.Sprintf("%s, but the sandbox gets %s. %s chooses another", unmet[0], picked, flagFor(given, tool, "VERSION"))
	}
	return picked, nil
}

// flagFor spells the flag that changes one tool's version. It has the whole list, because it drops what it does not name.
func flagFor(given []string, tool, release string) string {
	others := slices.DeleteFunc(slices.Clone(given), func(entry string) bool { return strings.HasPrefix(entry+"@", tool+"@") })
	return "`--toolchain " + strings.Join(append(others, tool+"@"+release), ",") + "`"
}

// candidatesFor lists the versions that may be picked, the best first. A pin leaves only those that begin with it.
func candidatesFor(tool, pin string, bounds []need) []string {
	candidates := append([]string{cmp.Or(pin, model.ToolNamed(tool).Default)}, strings.Fields(otherReleases[tool])...)
	for _, bound := range bounds {
		if tool == model.Go {
			// An image that was built for a series of Go could have too early a release of it.
			candidates = append(candidates, strings.TrimPrefix(bound.text, ">="))
			continue
		}
		for _, c := range slices.Concat(bound.within...) {
			candidates = append(candidates, seriesOf(tool, c.bound).String(), c.bound.first(2).String(), c.bound.first(3).String())
		}
	}
	if tool == model.NPM && pin == "" && len(bounds) > 0 {
		candidates = candidates[1:] // The default is whichever comes with Node.
	}
	return slices.DeleteFunc(candidates, func(c string) bool { return pin != "" && !strings.HasPrefix(c+".", pin+".") })
}

// distance ranks a file: 0 in the user's folder, more for each folder above it, and most for one that is elsewhere.
func (p *Project) distance(n need) int {
	way := upFrom(p.start)
	if i := slices.Index(way, n.folder); i >= 0 {
		return i
	}
	return len(way)
}

// outweighs reports whether n has as much to say as the need that pinned a version, which may be none.
func (p *Project) outweighs(n, pinned need) bool {
	return pinned.pin == "" || p.distance(n) <= p.distance(pinned)
}

// needsOf lists a tool's needs, the nearest to the user first.
func (p *Project) needsOf(tool string) []need {
	needs := slices.DeleteFunc(slices.Clone(p.needs), func(n need) bool { return n.tool != tool })
	slices.SortStableFunc(needs, func(a, b need) int { return p.distance(a) - p.distance(b) })
	return needs
}

// agree reports whether two versions are of one series, as far as both tell.
func agree(tool, a, b string) bool {
	x, y := seriesOf(tool, parseVersion(a)), seriesOf(tool, parseVersion(b))
	return slices.Equal(x.first(len(y)), y.first(len(x)))
}

// pinned returns the nearest need that has a pin, if any. Among equals it takes the latest version, or the more exact.
// Only two files of one folder, on the way from the user to the top, can leave no natural answer.
func (p *Project) pinned(needs []need, given []string) (best need, err error) {
	hasPin := slices.ContainsFunc(needs, func(n need) bool { return n.pin != "" && !n.preferred && !n.overruled })
	for _, n := range needs {
		switch {
		case n.preferred && (hasPin || best.pin != ""):
		case n.pin == "" || n.overruled || !p.outweighs(n, best):
		case best.pin != "" && holds(n.folder, p.start) && !agree(n.tool, n.pin, best.pin):
			return best, problem.New(fmt.Sprintf("%s, but %s", best, n),
				"Make them agree, or choose with "+flagFor(given, n.tool, best.pin)+".")
		case slices.Compare(parseVersion(n.pin), parseVersion(best.pin)) > 0:
			best = n
		}
	}
	return best, nil
}

// want records that a file needs a tool.
func (s *scan) want(tool, folder, name string) {
	s.needs = append(s.needs, need{tool: tool, folder: folder, file: path.Join(folder, name)})
}

// bound records the range of a tool's versions that a file allows, if it has one.
func (s *scan) bound(tool, folder, name, text string) {
	const maxRange = 200
	if text = strings.TrimSpace(text); text == "" || len(text) > maxRange {
		return
	}
	within := parseRange(text, tool == model.Python)
	s.needs = append(s.needs, need{tool: tool, folder: folder, file: path.Join(folder, name), text: text, within: within})
}

// pin records the version that a file chooses, if it has one.
func (s *scan) pin(tool, folder, name, text string) {
	if text = strings.Trim(text, " \t\"'"); text == "" {
		return
	}
	n := need{tool: tool, folder: folder, file: path.Join(folder, name), text: text, pin: releaseIn(tool, text)}
	if n.pin == anyRelease {
		n.text, n.pin = "", ""
	}
	// Yarn 1 is also what starts a project's own Yarn.
	if tool == model.Yarn && name != "package.json" && strings.HasPrefix(n.pin+".", "1.") {
		n.text, n.preferred = "", true
	}
	s.needs = append(s.needs, n)
}

package toolchain

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

// browserDriver finds Playwright or Puppeteer where a manifest would name a dependency.
var browserDriver = pattern.Lazy(`(?m)(?:^|["'])(?:@playwright/test|(?:pytest-)?playwright|puppeteer)(?:["']|\s*[=<>~]|$)`)

// findBrowserUser notes the first manifest that depends on a driver.
func (s *scan) findBrowserUser() {
	manifests := append([]string{"package.json", "pyproject.toml"}, requirementsFiles()...)
	for _, folder := range s.few(s.folders(manifests...)) {
		for _, name := range manifests {
			if file := path.Join(folder, name); browserDriver().MatchString(s.text(file)) {
				s.browserUser = file
				return
			}
		}
	}
}

// LanguagesIn returns the user's list without the browser. A list of only that leaves the languages to the project.
func LanguagesIn(given []string) []string {
	if !slices.Contains(given, model.Browser) {
		return given
	}
	if len(given) == 1 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(given), func(name string) bool { return name == model.Browser })
}

// addBrowser gives choice the browser if the user has named it. It is large, so a project that needs one only gets a notice.
func (p *Project) addBrowser(choice *Choice, given []string) {
	switch {
	case slices.Contains(given, model.Browser):
		choice.Toolchain = choice.With(model.Browser)
		choice.Summary = strings.TrimPrefix(choice.Summary+", "+pick{tool: model.Browser, source: "your choice"}.String(), ", ")
	case given == nil && p.browserUser != "":
		choice.Notices = append(choice.Notices,
			fmt.Sprintf("%s has Playwright or Puppeteer, but the sandbox has no browser. `--toolchain browser` adds one", p.browserUser))
	}
}

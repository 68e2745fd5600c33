package toolchain

import (
	"slices"
	"strings"
	"testing"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

func TestTheBrowserJoinsTheLanguages(t *testing.T) {
	project := committed(t, ".", files{"package.json": "{}", "package-lock.json": "", ".nvmrc": "22", "requirements.txt": "flask\n"})
	for list, without := range map[string]string{"browser": "auto", "auto,Browser": "auto", "python,browser": "python"} {
		given, err := model.ParseToolchains(list)
		if err != nil {
			t.Fatal(err)
		}
		languages, _ := model.ParseToolchains(without)
		got, _ := project.Choose(given)
		want, _ := project.Choose(languages)
		if got.String() != "browser, "+want.String() || got.Summary != want.Summary+", browser (your choice)" {
			t.Errorf("%s gave %s (%s)", list, got.Toolchain, got.Summary)
		}
		if command := project.InstallCommand(given); command == "" || command != project.InstallCommand(languages) {
			t.Errorf("%s installs with %q", list, command)
		}
	}
	if _, err := model.ParseToolchains("browser@120"); err == nil {
		t.Error("the browser took a version")
	}
}

func TestAProjectThatDrivesABrowserIsToldOfOne(t *testing.T) {
	for _, c := range []struct {
		file, text string
		want       bool
	}{
		{"package.json", `{"devDependencies": {"@playwright/test": "^1.50"}}`, true},
		{"package.json", `{"dependencies": {"puppeteer": "24"}}`, true},
		{"package.json", `{"description": "Like playwright", "dependencies": {"eslint-plugin-playwright": "2"}}`, false},
		{"pyproject.toml", "[project]\nname = 'a'\ndependencies = ['pytest-playwright>=0.5']", true},
		{"requirements.txt", "\ufeffplaywright==1.50.0\r\nflask\r\n", true},
		{"requirements.txt", "flask\r\nplaywright\r\n", true},
		{"requirements.txt", "flask\n# playwright\n", false},
	} {
		project := committed(t, ".", files{c.file: c.text})
		if got := told(project); strings.Contains(got, c.file+" has Playwright or Puppeteer") != c.want {
			t.Errorf("%s gave %s", c.text, got)
		}
		if choice, _ := project.Choose([]string{model.Browser}); len(choice.Notices) > 0 || !slices.Contains(choice.Names, model.Browser) {
			t.Errorf("with the browser, %s gave %+v", c.text, choice)
		}
	}
}

func TestAFlagThatForgeSuggestsKeepsTheBrowser(t *testing.T) {
	_, err := committed(t, ".", files{".nvmrc": "22", ".node-version": "20"}).Choose([]string{model.Browser})
	if err == nil || !strings.Contains(problem.From(err).Remedy, "`--toolchain browser,node@") {
		t.Errorf("got %v", err)
	}
}

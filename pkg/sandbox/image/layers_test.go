package image

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/model"
)

func drawSandbox(t *rapid.T) (model.Toolchain, model.AgentInstall) {
	names := rapid.SliceOf(rapid.SampledFrom(model.Toolchains()))
	choice := model.Toolchain{Versions: map[string]string{}}.With(names.Draw(t, "names")...)
	for _, name := range choice.Names {
		choice.Versions[name] = rapid.SampledFrom([]string{"", "7", "7.1.2"}).Draw(t, name)
	}
	choice.Packages = rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b@1"}), 0, 2).Draw(t, "packages")
	install := rapid.SampledFrom([]model.AgentInstall{
		{}, {Package: "a@1", Program: "bin/a"}, {Package: "a==1", Program: "bin/a", Python: "3.12"}, {Script: "true"},
	}).Draw(t, "agent")
	install.Name, install.Needs = "agent", names.Draw(t, "needs")
	return choice, install
}

func rootOf(r *recipe) *recipe {
	for r.parent != nil {
		r = r.parent
	}
	return r
}

func TestOnlyForgesOwnBaseIsOnlineWhenTheRepositoryNamesTheImage(t *testing.T) {
	base, theirs := &recipe{tag: "base", id: "1"}, &recipe{tag: "theirs", id: "2"}
	options := model.ImageOptions{Network: "host", Proxy: map[string]string{"https_proxy": "password"}}
	rapid.Check(t, func(t *rapid.T) {
		choice, install := drawSandbox(t)
		choice.FromRepository = rapid.Bool().Draw(t, "from the repository")
		var onlineOnTheirs bool
		for _, r := range newLayers(base, theirs, choice).sandbox(install).all() {
			build := r.request(options)
			isOnline := build.Network != "none" || build.Args["https_proxy"] != ""
			onlineOnTheirs = onlineOnTheirs || isOnline && rootOf(r) == theirs
			if r.access == mirrored && (rootOf(r) != base || !isOnline) {
				t.Fatalf("%s downloads on %s, with %+v", r.tag, rootOf(r).tag, build)
			}
		}
		if onlineOnTheirs == choice.FromRepository {
			t.Fatalf("a build on their image is online: %v", onlineOnTheirs)
		}
	})
}

func TestAnAgentChangesNoToolOfTheProjects(t *testing.T) {
	base := &recipe{tag: "base", id: "1"}
	rapid.Check(t, func(t *rapid.T) {
		choice, install := drawSandbox(t)
		l := newLayers(base, base, choice)
		sandbox, project := l.sandbox(install), l.project()
		for _, name := range install.Needs {
			if model.ToolNamed(name).Default != "" && !sandbox.has(name) {
				t.Fatalf("the agent lacks %s", name)
			}
		}
		for r := sandbox; r.tag != project.tag; r = r.parent {
			if r == base || project.has(r.name) || r.env != "" && !strings.HasPrefix(r.env, "PATH=${PATH}:") {
				t.Fatalf("the agent adds %s, with %q", r.tag, r.env)
			}
		}
		if tags := sandbox.tags(); !strings.Contains(tags[0], "/tools:") || tags[len(tags)-1] != sandbox.tag {
			t.Fatalf("got %q", tags)
		}
	})
}

func TestProjectsShareADownloadUntilTheBaseChanges(t *testing.T) {
	downloadOfJava := func(baseID, rootID string, tools ...string) string {
		tags := newLayers(&recipe{id: baseID}, &recipe{id: rootID}, model.Toolchain{}.With(tools...)).project().tags()
		return tags[slices.IndexFunc(tags, func(tag string) bool { return strings.Contains(tag, "download-java") })]
	}
	usual := downloadOfJava("1", "1", "java")
	if other := downloadOfJava("1", "2", "node@20", "maven"); other != usual {
		t.Errorf("one Java is downloaded as %s and %s", usual, other)
	}
	if downloadOfJava("1", "1", "java@17") == usual || downloadOfJava("2", "2", "java") == usual {
		t.Error("another version, or an updated base, gets the same download")
	}
}

func TestTheNearestVersion(t *testing.T) {
	const listed = "3.9.23 3.10.4 3.13.0 3.13.2 3.13.10 3.14.0rc1 22.9.0 22.11.0 22.13.1 24.3.0 240.1"
	for _, c := range []struct {
		wanted string
		fixed  int
		want   string
	}{
		{"22", 1, "22.13.1"}, {"24", 1, "24.3.0"}, {"22.11.0", 1, "22.11.0"}, {"22.11", 1, "22.11.0"},
		{"22.10.0", 1, "22.11.0"}, {"22.11.5", 1, "22.11.0"}, {"22.1", 1, "22.9.0"}, {"22.99", 1, "22.13.1"}, {"23", 1, ""},
		{"3", 2, "3.13.10"}, {"3.13", 2, "3.13.10"}, {"3.13.1", 2, "3.13.2"}, {"3.1", 2, ""}, {"3.14", 2, ""}, {"3.12.1", 2, ""},
	} {
		script := step("conda") + fmt.Sprintf("printf '%%s\\n' %s | nearest %s %d", listed, c.wanted, c.fixed)
		printed, err := exec.CommandContext(t.Context(), "sh", "-euc", script).CombinedOutput()
		if got := strings.TrimSpace(string(printed)); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.wanted, got, err, c.want)
		}
	}
}

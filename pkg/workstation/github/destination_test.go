package github

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withSSH puts an ssh on the path whose only alias is work.
func (w *world) withSSH() {
	bin := w.TempDir()
	w.write(filepath.Join(bin, "ssh"), "#!/bin/sh\nif [ \"$2\" = work ]; then echo hostname github.com; else echo \"hostname $2\"; fi\n")
	w.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestParseURL(t *testing.T) {
	newWorld(t).withSSH()
	for address, want := range map[string]string{
		"https://github.com/o/r":                   "o/r",
		"https://u:p%zz@WWW.GitHub.com/O/R.GIT/":   "O/R",
		"git@github.com:o/r.js.git":                "o/r.js",
		"github.com:/o/r":                          "o/r",
		"ssh://git@ssh.github.com:443/o/r.git":     "o/r",
		"git@work:o/r.git":                         "o/r",
		"ssh://git@ghe.example:2222/o/r":           "ghe.example/o/r",
		"https://corp.ghe.com/o/r":                 "corp.ghe.com/o/r",
		"https://work/o/r":                         "",
		"git@gitlab.example:o/r.git":               "",
		"https://github.com.example/o/r":           "",
		"https://github.com@example.com/o/r":       "",
		"https://example.com#@github.com/o/r":      "",
		"https://gist.github.com/o/r":              "",
		"https://github.com/o/r/pull/1":            "",
		"https://github.com/o/..":                  "",
		"file://github.com/o/r":                    "",
		"../github.com:o/r":                        "",
		"git@-oProxyCommand=false.example:o/r.git": "",
	} {
		if got, ok := parseURL(address); ok != (want != "") || ok && got.String() != want {
			t.Errorf("%s gave %v, %t; want %q", address, got, ok, want)
		}
	}
}

func TestResolve(t *testing.T) {
	const (
		origin = "remote.origin.url=https://github.com/o/r.git"
		fork   = "remote.origin.url=git@github.com:me/r.git remote.upstream.url=https://github.com/o/r.git"
	)
	for name, c := range map[string]struct {
		config        string
		settings      Settings
		want, refusal string
	}{
		"origin":                 {config: origin, want: "o/r o/r"},
		"only remote":            {config: "remote.my.hub.url=git@work:o/r remote.origin.url=git@gitlab.example:x/y", want: "o/r o/r"},
		"alias":                  {config: "remote.origin.url=gh:o/r url.https://github.com/.insteadOf=gh:", want: "o/r o/r"},
		"fork":                   {config: fork, want: "o/r me/r"},
		"upstream without push":  {config: fork + " remote.upstream.pushurl=no_push", want: "o/r me/r"},
		"fork as gh's default":   {config: fork + " remote.origin.gh-resolved=base", want: "me/r me/r"},
		"default with no remote": {config: origin + " remote.origin.gh-resolved=up/r", want: "up/r o/r"},
		"push default":           {config: origin + " remote.mine.url=git@github.com:me/r remote.pushDefault=mine", want: "o/r me/r"},
		"push URL":               {config: origin + " remote.origin.pushurl=git@github.com:me/r", want: "o/r me/r"},
		"flag":                   {config: fork, settings: Settings{Remote: "origin"}, want: "me/r me/r"},
		"settings agree":         {config: origin, settings: Settings{Repo: "O/R", Owner: "other"}, want: "o/r o/r"},
		"owner agrees":           {config: origin, settings: Settings{Owner: "O"}, want: "o/r o/r"},
		"repo setting":           {settings: Settings{Repo: "ghe.example/o/r"}, want: "ghe.example/o/r ghe.example/o/r"},
		"both settings":          {settings: Settings{Repo: "r", Owner: "o"}, want: "o/r o/r"},
		"owner setting":          {settings: Settings{Owner: "o"}, want: "o/folder o/folder"},

		"nothing":         {config: "remote.origin.url=git@gitlab.example:o/r", refusal: "FORGE_GITHUB_REPO"},
		"repo disagrees":  {config: origin, settings: Settings{Repo: "o/x"}, refusal: "FORGE_GITHUB_REPO points to o/x"},
		"host disagrees":  {config: origin, settings: Settings{Repo: "ghe.example/o/r"}, refusal: "FORGE_GITHUB_REPO points to"},
		"owner disagrees": {config: origin, settings: Settings{Owner: "x"}, refusal: "FORGE_GITHUB_OWNER points to x/r"},
		"bad setting":     {settings: Settings{Repo: "r"}, refusal: "OWNER/NAME"},
		"unknown remote":  {config: origin, settings: Settings{Remote: "x"}, refusal: `no remote "x"`},
		"other host":      {config: "remote.x.url=https://token@gitlab.example/o/r", settings: Settings{Remote: "x"}, refusal: "gh auth login --hostname"},
		"no rank":         {config: "remote.a.url=git@github.com:o/a remote.b.url=git@github.com:o/b", refusal: "--remote"},
		"pushes disabled": {config: origin + " remote.origin.pushurl=no_push", refusal: "no push URL"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.withSSH()
			for entry := range strings.FieldsSeq(c.config) {
				key, value, _ := strings.Cut(entry, "=")
				w.git("config", "--add", key, value)
			}
			dest, err := Resolve(t.Context(), w.repo, c.settings)
			if c.refusal != "" {
				w.wantProblem(err, c.refusal)
			} else if got := fmt.Sprint(dest.Base, dest.Head); err != nil || got != c.want {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestBuiltRemoteFollowsGh(t *testing.T) {
	w := newWorld(t)
	gh := filepath.Join(t.TempDir(), "it's gh")
	w.write(gh, "#!/bin/sh\necho username=u; echo \"password=$*\"\n")
	t.Setenv("GH_PATH", gh)
	w.git("config", "credential.helper", "!f() { echo username=u; echo password=stale; }; f")
	out, err := builtRemote(home).attach(w.repo).Feed(t.Context(), "url=https://github.com/o/r.git\n", "credential", "fill")
	if err != nil || !strings.Contains(out, "password=auth git-credential get") {
		t.Errorf("got %q, %v", out, err)
	}

	t.Setenv("GH_HOST", "ghe.example")
	dest, err := Resolve(t.Context(), w.repo, Settings{Repo: "o/r"})
	if err != nil || dest.Head.url != "git@ghe.example:o/r.git" {
		t.Errorf("got %q, %v", dest.Head.url, err)
	}
}

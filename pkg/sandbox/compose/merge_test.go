package compose

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/git"
	"forge/pkg/model"
)

func TestAnOverrideIsMergedAsComposeDoes(t *testing.T) {
	project := mustRead(t, files{
		"compose.yaml": `services:
  db: {image: a, command: [a], environment: {A: 1, B: 1}, ports: [1001], expose: [1002], privileged: true, build: ., volumes: ['data:/a']}
  gone: {image: a}`,
		"compose.override.yml": `services:
  db: {image: b, command: [b], environment: [B=2], ports: !override [1003], expose: [1004], privileged: false, build: !reset null,
    volumes: ['./init:/a']}
  gone: !reset null`,
		"init": "",
	})
	got, leftOut := chosen(t, project, "db")
	same(t, got, model.Service{
		Name: "db", Image: "b", Command: []string{"b"}, Env: []string{"A=1", "B=2"},
		Ports: []model.ServicePort{{Target: 1003}, {Target: 1002}, {Target: 1004}}, Files: []model.ServiceFile{{Source: "init", Target: "/a"}},
	})
	same(t, leftOut, "")
	same(t, project.Names(), []string{"db"})
}

func TestPathsOfIncludedAndExtendedFilesStartAtTheirOwnFolder(t *testing.T) {
	project := mustRead(t, files{
		"compose.yaml":   "include: [sub/more.yaml]\nservices:\n  db: {extends: {file: base/base.yaml, service: pg}, environment: [B=2]}",
		"base/base.yaml": "services:\n  root: {image: pg, pid: host}\n  pg: {extends: root, env_file: a.env, volumes: ['./a.env:/a']}",
		"base/a.env":     "A=1",
		"sub/more.yaml":  "include: [../compose.yaml]\nservices:\n  cache: {image: redis, configs: [conf]}\nconfigs:\n  conf: {file: conf}",
		"sub/conf":       "",
		"sub/.env":       "",
	})
	got, leftOut := chosen(t, project, "db")
	same(t, got, model.Service{Name: "db", Image: "pg", Env: []string{"A=1", "B=2"}, Files: []model.ServiceFile{{Source: "base/a.env", Target: "/a"}}})
	same(t, leftOut, "pid")
	got, _ = chosen(t, project, "cache")
	same(t, got.Files, []model.ServiceFile{{Source: "sub/conf", Target: "/conf"}})
	same(t, project.LeftOut, []string{"the variables of sub/.env (--env-file gives them)"})
	same(t, project.Opened, []string{"base/a.env", "base/base.yaml", "compose.yaml", "sub/more.yaml"})
}

const commit = "-c user.name=a -c user.email=a@example.invalid commit --quiet --message=a"

// Each way to name a file is tried with each file. What is read shows as a variable of db's, or as a copy.
func TestOnlyTrackedFilesAreRead(t *testing.T) {
	testenv.IsolateGit(t)
	const asYAML, asEnv = "services: {db: {environment: [READ=1]}}", "READ=1"
	top := writeWorktree(t, files{"README": ""}).top
	repo, outside := git.Runner{Dir: top}, filepath.Dir(top)
	for extension, content := range map[string]string{".yaml": asYAML, ".env": asEnv} {
		testenv.WriteTree(t, outside, files{"outside" + extension: content})
		for _, name := range []string{"tracked", "ignored", "overlooked"} {
			testenv.WriteTree(t, top, files{name + extension: content})
		}
		for link, target := range map[string]string{"in": "tracked", "out": "../outside", "abs": outside + "/outside", "hidden": "ignored"} {
			must(t, os.Symlink(target+extension, filepath.Join(top, link+extension)))
		}
	}
	testenv.WriteTree(t, top, files{".gitignore": "ignored.*\n.env", ".env": asEnv, "compose.yaml": ""})
	must(t, os.Symlink("..", filepath.Join(top, "up")))
	for _, command := range []string{"init --quiet --template=", "add .", commit, "update-index --assume-unchanged overlooked.yaml overlooked.env"} {
		must(t, repo.Run(t.Context(), strings.Fields(command)...))
	}
	t.Setenv("HOME", outside)
	t.Setenv("READ", "1")

	for _, name := range []string{
		"tracked", "in", "ignored", "overlooked", "out", "abs", "hidden", "up/outside", "../outside", outside + "/outside", "~/outside",
		"https://example.invalid/tracked", "oci://example.invalid/tracked", "git@example.invalid:tracked",
	} {
		for way, text := range map[string]string{
			"include":  "include: ['%s.yaml']\nservices: {db: {image: a}}",
			"extends":  "services: {db: {image: a, extends: {service: db, file: '%s.yaml'}}}",
			"env_file": "services: {db: {image: a, env_file: '%s.env', label_file: ignored.env, environment: [OTHER=$READ]}}",
			"mount":    "services: {db: {image: a, volumes: [{type: bind, source: '%s.env', target: /a}]}}",
			"secret":   "services: {db: {image: a, secrets: [s]}}\nsecrets: {s: {file: '%s.env'}}",
		} {
			testenv.WriteTree(t, top, files{"compose.yaml": fmt.Sprintf(text, name)})
			project, err := Read(t.Context(), repo, Find(top, ""), nil, nothingIsSecret)
			must(t, err)
			got, leftOut := chosen(t, project, "db")
			// A copy comes from the sandbox's checkout, which has the committed version of an overlooked file.
			isAllowed := name == "tracked" || name == "in" || name == "overlooked" && (way == "mount" || way == "secret")
			isRead := strings.Contains(fmt.Sprint(got.Env), "=1") || len(got.Files) > 0
			isNamed := strings.Contains(leftOut+fmt.Sprint(project.LeftOut), name)
			if isRead != isAllowed || isNamed == isAllowed {
				t.Errorf("%s of %s gives %+v, and leaves out %q and %q", way, name, got, leftOut, project.LeftOut)
			}
		}
	}
}

func TestWhatTheWorktreeHasAndTheCommitLacksReachesNoVariable(t *testing.T) {
	testenv.IsolateGit(t)
	repo := git.Runner{Dir: writeWorktree(t, files{
		"compose.yaml":         "services: {db: {image: a, env_file: [.env, crypt.env, new.env, plain.env]}}",
		"compose.override.yml": "services: {db: {environment: [OVERRIDE=secret]}}",
		".gitattributes":       "*.env filter=crypt\n*.override.yml filter=crypt\n.env !filter\nnew.env !filter\nplain.env -filter",
		".env":                 "KEY=example\n", "crypt.env": "CRYPT=secret", "plain.env": "PLAIN=1\r\n",
	}).top}
	for _, command := range []string{"init --quiet --template=", "add .", commit} {
		must(t, repo.Run(t.Context(), strings.Fields(command)...))
	}
	testenv.WriteTree(t, repo.Dir, files{".env": "KEY=secret\n", "new.env": "NEW=secret"})
	must(t, repo.Run(t.Context(), "add", "."))
	project, err := Read(t.Context(), repo, "compose.yaml", nil, nothingIsSecret)
	must(t, err)
	got, leftOut := chosen(t, project, "db")
	same(t, got.Env, []string{"KEY=example", "PLAIN=1"})
	same(t, leftOut, "your uncommitted changes to .env; env_file crypt.env ("+errFiltered.Error()+"); env_file new.env (it is not committed)")
	same(t, project.LeftOut, []string{"the file compose.override.yml (" + errFiltered.Error() + ")", "the variables of .env (--env-file gives them)"})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnUntrackedComposeFileOrOverrideIsNamed(t *testing.T) {
	project := mustRead(t, files{"compose.yaml": "services: {untracked: {image: a}}"})
	same(t, len(project.Names()), 0)
	same(t, project.LeftOut, []string{"the file compose.yaml (git does not track it)"})
	project = mustRead(t, files{"compose.yaml": "services: {db: {image: a}}", "compose.override.yaml": "services: {db: {image: untracked}}"})
	got, _ := chosen(t, project, "db")
	same(t, got.Image, "a")
	same(t, project.LeftOut, []string{"the file compose.override.yaml (git does not track it)"})
}

func TestAPipeIsNotOpened(t *testing.T) {
	files := writeWorktree(t, files{"compose.yaml": ""})
	must(t, os.Remove(filepath.Join(files.top, "compose.yaml")))
	must(t, syscall.Mkfifo(filepath.Join(files.top, "compose.yaml"), 0o600))
	_, err := read(files, "compose.yaml", nil)
	refuses(t, err, "not a plain file")
}

func TestTheNearestFileIsFound(t *testing.T) {
	top := writeWorktree(t, files{"docker-compose.yml": "", "compose.yml": "", "a/docker-compose.yaml": "", "a/b/c": "", "../compose.yaml": ""}).top
	for start, want := range map[string]string{"": "compose.yml", "z": "compose.yml", "a/b": "a/docker-compose.yaml"} {
		same(t, Find(top, start), want)
	}
	same(t, Find(filepath.Join(top, "a/b"), ""), "")
}

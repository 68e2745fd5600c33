package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// markedGuest gives a guest a word of its own. The engine can then have no image of it, and a session can show whose guest it has.
const markedGuest = `package main

import "os"

func init() {
	if len(os.Args) == 2 && os.Args[1] == "mark" {
		println(%q)
		os.Exit(0)
	}
}
`

// buildInClone runs a script in a clone of this tree that is tagged v1.2.3, and then deletes the clone and its origin.
// It returns the folder that the script knows as OUT, and the guest's mark.
func buildInClone(t *testing.T, script string) (out, mark string) {
	t.Helper()
	tree, err := filepath.Abs("..")
	must(t, err)
	mark = rand.Text()
	u := common.inFolder(t, "out")
	// These two only let the build share this run's cache.
	u.with("TREE="+tree, "OUT="+u.dir, "CGO_ENABLED=0", "GOFLAGS=-trimpath").typing(fmt.Sprintf(markedGuest, mark)).sh(`
		git init -q origin
		# The tree's own repository is not read: it may be missing, or another user's, which git refuses.
		git -C "$TREE" --git-dir "$OUT/origin/.git" --work-tree . add .
		git -C origin checkout-index --all
		cat > origin/cmd/forge-guest/mark.go
		(cd origin && git add . && git commit -qm Release && git tag v1.2.3)
		git clone -q "file://$OUT/origin" clone
		(cd clone && ` + script + `)
		rm -rf origin clone`)
	return u.dir, mark
}

// withoutGo returns a user of a new install, whose PATH has only git and one folder.
func withoutGo(t testing.TB, bin string) *user {
	t.Helper()
	u := newInstall(t).inRepository(t)
	u.sh(`mkdir ~/bin; ln -s "$(command -v git)" ~/bin`)
	return u.with("PATH=" + bin + ":" + filepath.Join(u.install.home, "bin"))
}

// runsASession sees the guest's mark in a sandbox, and the session's work come back.
func runsASession(u *user, forge, mark string) result {
	u.Helper()
	equal(u, "the version", u.run(forge, "--version").exits(0).out(), "forge version v1.2.3")
	ran := u.run(forge, "--agent", "shell", "--name", "first", "--", "bash", "-euc", "forge-guest mark; echo done > work.txt").exits(0, mark)
	u.run(forge, "checkout", "first", "-b", "work").exits(0)
	equal(u, "the work", u.sh("git show work:work.txt"), "done")
	return ran
}

func TestSetUpGoInstall(t *testing.T) {
	t.Parallel()
	bin, mark := buildInClone(t, `GOBIN=$OUT go install ./cmd/forge`)
	forge, u := filepath.Join(bin, "forge"), withoutGo(t, bin)
	u.run(forge, "--agent", "shell", "--", "true").exits(125, "`go` is not on your PATH", "a release of forge")
	runsASession(u.with("PATH="+os.Getenv("PATH")), forge, mark).exits(0, "compiling the in-container helper")
}

func TestSetUpPackages(t *testing.T) {
	t.Parallel()
	tool := exec.Command("../.ci/tool", "goreleaser")
	tool.Stderr = t.Output()
	goreleaser, err := tool.Output()
	must(t, err)
	// Another target would take minutes to compile. `make lint` compiles those for macOS.
	target := "linux_" + runtime.GOARCH
	dist, mark := buildInClone(t, fmt.Sprintf(`make release TARGET=%s GORELEASER=%q && cp dist/forge_* dist/checksums.txt "$OUT"`,
		target, strings.TrimSpace(string(goreleaser))))
	name := filepath.Join(dist, "forge_1.2.3_"+target)
	downloader := common.inFolder(t, "root").with("NAME=" + name)
	contains(t, downloader.sh(`cd "${NAME%/*}"; sha256sum --check checksums.txt; tar xzf "$NAME.tar.gz"`), ".tar.gz: OK", ".deb: OK")

	t.Run("the archive", func(t *testing.T) {
		forge, u := filepath.Join(name, "forge"), withoutGo(t, name)
		runsASession(u, forge, mark).exits(0, "building the image for the sandbox")
		u.with("FORGE_AGENT=shell").run(forge, "doctor").exits(0)
		// No engine has an image of this Go, so forge asks for it, with no Go of the user's.
		u.run(forge, "--agent", "shell", "--toolchain", "go@1.999.0", "--", "true").
			exits(125, "cannot download Go 1.999.0", "--toolchain none")
		downloader.during(t).sh(`cd "$NAME"; ls README.md docs/install.md man/forge.1 completions/{forge.bash,_forge,forge.fish} deploy/launchd/forge.plist`)
	})
	t.Run("the deb", func(t *testing.T) { installsTheDeb(downloader.during(t), mark) })
}

// installsTheDeb has dpkg work on the user's folder, with a database that knows two of this machine's packages.
func installsTheDeb(admin *user, mark string) {
	// A new machine may still be installing man and bash-completion.
	_, err := rigState()
	must(admin, err)
	const dpkg = `PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD" --log=/dev/null --force-not-root --path-include='*' `
	admin.sh(`mkdir -p var/lib/dpkg/{info,updates}
		for name in git ca-certificates; do
			dpkg-query --show --showformat 'Package: ${Package}\nVersion: ${Version}\nArchitecture: all\nStatus: install ok installed\n\n' $name
			touch var/lib/dpkg/info/$name.list
		done > var/lib/dpkg/status
		` + dpkg + `--install "$NAME.deb"
		# The archive's session has built the images, so this shows that the guest in them is this package's too.
		cmp usr/bin/forge "$NAME/forge"
		ls usr/lib/systemd/user/forge.service usr/share/zsh/vendor-completions/_forge usr/share/fish/vendor_completions.d/forge.fish`)
	bin := filepath.Join(admin.dir, "usr/bin")
	forge, u := filepath.Join(bin, "forge"), withoutGo(admin.TB, bin)
	completes := func(line string) string {
		return u.with("ROOT="+admin.dir, "COMP_LINE="+line, "PATH="+bin+":"+os.Getenv("PATH")).run("bash", "-c", `
			source /usr/share/bash-completion/bash_completion; source "$ROOT/usr/share/bash-completion/completions/forge"
			read -ra COMP_WORDS <<<"$COMP_LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_POINT=${#COMP_LINE}
			[[ $(complete -p forge) =~ -F\ ([^ ]+) ]] && ${BASH_REMATCH[1]} && echo "${COMPREPLY[@]}"`).exits(0).out()
	}
	for line, want := range map[string]string{
		"forge doc": "doctor", "forge --agent cod": "codex", "forge config set FORGE_SPA": "FORGE_SPARE", "forge allow py": "pypi", "forge logs fir": "",
	} {
		equal(u, "the completion of "+line, completes(line), want)
	}
	if _, err := os.Stat(filepath.Join(u.install.home, "forge", "supervisor.log")); err == nil {
		u.Error("a completion started the supervisor")
	}

	runsASession(u, forge, mark)
	u.run(forge, "--agent", "shell", "--name", "fixture", "-d", "--", "sleep", "3600").exits(0)
	equal(u, "the session to resume", completes("forge resume fi"), "first")
	equal(u, "the session to stop", completes("forge stop fi"), "fixture")

	// A chmod is no upgrade.
	admin.sh("chmod 755 usr/bin/forge")
	u.run(forge, "status").exits(0, "fixture")
	// The new file has the same version and modification time, which is the hardest upgrade to notice.
	admin.sh(dpkg + `--install "$NAME.deb"`)
	u.run(forge, "shell", "fixture", "--", "forge-guest", "mark").exits(0, mark)
	log, err := os.ReadFile(filepath.Join(u.install.home, "forge", "supervisor.log"))
	must(u, err)
	equal(u, "supervisors started", strings.Count(string(log), "msg=listening"), 2)

	pages := admin.run("bash", "-euc", `for page in forge forge-allow forge-config; do MANWIDTH=200 man --warnings -M usr/share/man $page; done`)
	pages.exits(0, "forge-promote(1)", "HOST[:PORT]", "FORGE_AGENT_MEM_LIMIT")
	equal(admin, "man's warnings", pages.stderr, "")

	u.run(forge, "down").exits(0)
	equal(admin, "what removal leaves", admin.sh(dpkg+`--remove forge >&2; find . -path ./var -prune -o -type f -print`), "")
}

// Command demo takes a clone of this project through a session, a review and a dry-run promotion.
// `make demo` runs it from the project's root. All that it makes is in bin/demo and its own containers.
// With -screenshots, it takes the README's example instead, and pictures the review page.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/workstation/github/fakegithub"
)

const cloneTask = "Add a file DEMO.md that says in one sentence what this project does. Commit it, push, and open a pull request."

// demo is where it runs.
type demo struct {
	program, dir, clone string
	env                 []string
}

func main() {
	log.SetFlags(0)
	picture := flag.String("screenshots", "", "run the README's example, and save pictures of the review page in this `folder`; E2E_CHROMIUM names the browser")
	flag.Parse()
	if err := run(*picture); err != nil {
		log.Fatal("demo: ", err)
	}
}

func run(picture string) error {
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	d := &demo{program: filepath.Join(root, "bin", "forge"), dir: filepath.Join(root, "bin", "demo")}
	// The demo has an install and a GitHub of its own, so none of the user's settings for either may reach it.
	d.env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GH_") || strings.HasPrefix(entry, "GITHUB_") || strings.HasPrefix(entry, "FORGE_GITHUB_")
	})
	ollama, err := d.usersOllama()
	if err != nil {
		return err
	}
	d.env = append(d.env, "FORGE_HOME="+filepath.Join(d.dir, "home"), "GH_CONFIG_DIR="+filepath.Join(d.dir, "gh"), "FORGE_AGENT=claude", "FORGE_TOOLCHAIN=none", "PAGER=cat")
	if _, err := d.output(root, d.program, "down", "--purge", "--yes"); err != nil {
		return err
	}
	if err := os.RemoveAll(d.dir); err != nil {
		return err
	}
	var number string
	if picture == "" {
		number, err = d.workOnClone(root, ollama)
	} else {
		number, err = d.workOnExample()
	}
	if err != nil {
		return err
	}
	say("Review. At a terminal this ends by asking for your verdict.")
	if err := d.forge("review", number); err != nil {
		return err
	}
	if err := d.dryRun(number); err != nil {
		return err
	}
	if picture != "" {
		return errors.Join(d.screenshots(number, picture), d.forge("down", "--purge", "--yes"))
	}
	say("The PR is open. This link signs your browser in, once:")
	if err := d.forge("open", number, "--print"); err != nil {
		return err
	}
	say(fmt.Sprintf("To go on by hand: export FORGE_HOME=%q; cd %q\n   To clean up after that: forge down --purge", filepath.Join(d.dir, "home"), d.clone))
	return nil
}

func say(text string) { fmt.Printf("\n== %s\n", text) }

// workOnClone has the agent open a PR on a clone of this project, and returns its number.
func (d *demo) workOnClone(root, ollama string) (string, error) {
	d.clone = filepath.Join(d.dir, "forge")
	say("Cloning this project into " + d.clone)
	if _, err := d.output(root, "git", "clone", "--quiet", root, d.clone); err != nil {
		return "", err
	}
	if err := d.git([]string{"switch", "--quiet", "--force-create", "main"}); err != nil {
		return "", err
	}
	return d.session(ollama)
}

func (d *demo) dryRun(number string) error {
	say("Promote, as a dry run. GitHub is a local stand-in here, and your gh login is not used.")
	short, err := os.MkdirTemp("/tmp", "demo")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(short) }()
	hub, err := fakegithub.Start(fakegithub.Options{Dir: short})
	if err != nil {
		return err
	}
	defer func() { _ = hub.Close() }()
	githubName := "example/" + filepath.Base(d.clone)
	rewrites := filepath.Join(d.dir, "github.gitconfig")
	err = errors.Join(hub.AddRepo(fakegithub.Repo{Name: githubName}), hub.WriteConfig(filepath.Join(d.dir, "gh")), os.WriteFile(rewrites, []byte(hub.GitConfig()), 0o600))
	if err != nil {
		return err
	}
	err = d.git(
		[]string{"--git-dir", hub.RepoDir(githubName), "fetch", "--quiet", "--update-shallow", d.clone, "main:main"},
		[]string{"config", "include.path", rewrites},
		[]string{"config", "remote.origin.url", "https://github.com/" + githubName + ".git"})
	if err != nil {
		return err
	}
	d.env = append(d.env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ALLOW_PROTOCOL=file")
	return d.forge("promote", number, "--dry-run")
}

// forge runs a command for the user to watch.
func (d *demo) forge(args ...string) error {
	shown := slices.Clone(args)
	for i, arg := range shown {
		if strings.Contains(arg, " ") {
			shown[i] = fmt.Sprintf("%q", arg)
		}
	}
	fmt.Println("$ forge", strings.Join(shown, " "))
	cmd := d.command(d.clone, d.program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// git runs commands in the demo's repository, until one fails.
func (d *demo) git(commands ...[]string) error {
	for _, args := range commands {
		if _, err := d.output(d.clone, "git", args...); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) output(dir, name string, args ...string) ([]byte, error) {
	output, err := d.command(dir, name, args...).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil, fmt.Errorf("%s %s: %s", filepath.Base(name), args[0], cmp.Or(string(exit.Stderr), err.Error()))
	}
	return output, err
}

func (d *demo) command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...) //nolint:gosec // Only git and this project's own program.
	cmd.Dir, cmd.Env = dir, d.env
	return cmd
}

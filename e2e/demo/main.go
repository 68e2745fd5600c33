// Command demo takes a clone of this project through a session, a review and a dry-run promotion.
// `make demo` runs it from the project's root. All that it makes is in bin/demo and its own containers.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"forge/internal/fakegithub"
)

const (
	task       = "Add a file DEMO.md that says in one sentence what this project does. Commit it, push, and open a pull request."
	githubName = "example/forge"
)

// demo is where it runs.
type demo struct {
	program, dir, clone string
	env                 []string
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("demo: ", err)
	}
}

func run() error {
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	d := &demo{program: filepath.Join(root, "bin", "forge"), dir: filepath.Join(root, "bin", "demo")}
	d.clone = filepath.Join(d.dir, "forge")
	// The demo has an install and a GitHub of its own, so none of the user's settings for either may reach it.
	d.env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GH_") || strings.HasPrefix(entry, "GITHUB_") || strings.HasPrefix(entry, "FORGE_GITHUB_")
	})
	ollama, err := d.usersOllama()
	if err != nil {
		return err
	}
	d.env = append(d.env, "FORGE_HOME="+filepath.Join(d.dir, "home"), "GH_CONFIG_DIR="+filepath.Join(d.dir, "gh"), "FORGE_AGENT=claude", "FORGE_TOOLCHAIN=none", "PAGER=cat")
	if err := d.makeClone(root); err != nil {
		return err
	}
	number, err := d.session(ollama)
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
	say("The PR is open. This link signs your browser in, once:")
	if err := d.forge("open", number, "--print"); err != nil {
		return err
	}
	say(fmt.Sprintf("To go on by hand: export FORGE_HOME=%q; cd %q\n   To clean up after that: forge down --purge", filepath.Join(d.dir, "home"), d.clone))
	return nil
}

func say(text string) { fmt.Printf("\n== %s\n", text) }

func (d *demo) makeClone(root string) error {
	say("Cloning this project into " + d.clone)
	if _, err := d.output(root, d.program, "down", "--purge", "--yes"); err != nil {
		return err
	}
	if err := os.RemoveAll(d.dir); err != nil {
		return err
	}
	if _, err := d.output(root, "git", "clone", "--quiet", root, d.clone); err != nil {
		return err
	}
	_, err := d.output(d.clone, "git", "switch", "--quiet", "--force-create", "main")
	return err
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
	rewrites := filepath.Join(d.dir, "github.gitconfig")
	err = errors.Join(hub.AddRepo(fakegithub.Repo{Name: githubName}), hub.WriteConfig(filepath.Join(d.dir, "gh")), os.WriteFile(rewrites, []byte(hub.GitConfig()), 0o600))
	for _, args := range [][]string{
		{"--git-dir", hub.RepoDir(githubName), "fetch", "--quiet", "--update-shallow", d.clone, "main:main"},
		{"config", "include.path", rewrites},
		{"remote", "set-url", "origin", "https://github.com/" + githubName + ".git"},
	} {
		if err == nil {
			_, err = d.output(d.clone, "git", args...)
		}
	}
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

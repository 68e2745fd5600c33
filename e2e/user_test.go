package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience bounds every wait. It is long because a busy machine is slow.
const patience = 10 * time.Minute

// user is a person at a shell, in one folder.
type user struct {
	testing.TB
	install *install
	dir     string
	env     []string
	stdin   string
	// through is the command that runs the scripts of inside, if any.
	through []string
}

// inFolder returns a user in a new, empty folder.
func (i *install) inFolder(t testing.TB, name string) *user {
	t.Helper()
	parent, err := os.MkdirTemp(scratch, "r")
	must(t, err)
	u := &user{TB: t, install: i, dir: filepath.Join(parent, name), env: i.env}
	must(t, os.Mkdir(u.dir, 0o700))
	return u
}

// inRepository returns a user in a new repository, with one commit on main.
func (i *install) inRepository(t testing.TB) *user {
	t.Helper()
	u := i.inFolder(t, "project")
	u.sh("git init -q && echo hello > README.md && git add . && git commit -qm 'First commit'")
	return u
}

// with returns the same user with more variables set.
func (u *user) with(env ...string) *user {
	changed := *u
	changed.env = slices.Concat(u.env, env)
	return &changed
}

// in returns the same user in another folder, relative to this one.
func (u *user) in(dir string) *user {
	changed := *u
	changed.dir = filepath.Join(u.dir, dir)
	return &changed
}

// typing returns the same user with text on standard input.
func (u *user) typing(stdin string) *user {
	changed := *u
	changed.stdin = stdin
	return &changed
}

func (u *user) command(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	u.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.dir, u.env, 5*time.Second
	return cmd
}

// result is how a command ended.
type result struct {
	t              testing.TB
	code           int
	stdout, stderr string
}

func (u *user) run(name string, args ...string) result {
	u.Helper()
	var stdout, stderr strings.Builder
	cmd := u.command(name, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(u.stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			u.Errorf("%s: %v", name, err)
		}
	}
	return result{t: u.TB, code: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

// exits checks the exit code, and that each phrase is on one stream or the other.
func (r result) exits(code int, phrases ...string) result {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("exit code %d, want %d\nstdout:\n%s\nstderr:\n%s", r.code, code, r.stdout, r.stderr)
	}
	contains(r.t, r.stdout+r.stderr, phrases...)
	return r
}

func (r result) out() string { return strings.TrimSpace(r.stdout) }

func (u *user) forge(args ...string) result {
	u.Helper()
	return u.run(program, args...)
}

// sh runs a script on the host, which must succeed, and returns its output.
func (u *user) sh(script string) string {
	u.Helper()
	return u.run("bash", "-euc", script).exits(0).out()
}

// docker runs the engine's own CLI, which must succeed.
func (u *user) docker(args ...string) string {
	u.Helper()
	return u.run("docker", args...).exits(0).out()
}

// agent runs a script as a session's agent.
func (u *user) agent(script string, flags ...string) result {
	u.Helper()
	return u.forge(slices.Concat([]string{"--agent", "shell"}, flags, []string{"--", "bash", "-euc", script})...)
}

// idle starts a detached session that does nothing until the test ends, and returns its name.
func (u *user) idle(flags ...string) string {
	u.Helper()
	name := u.agent("sleep 3600", append(flags, "-d")...).exits(0).out()
	u.Cleanup(func() { u.forge("stop", name) })
	return name
}

// inside runs a script beside a session's agent.
func (u *user) inside(session, script string) result {
	u.Helper()
	return u.forge(slices.Concat([]string{"shell", session, "--"}, u.through, []string{"bash", "-euc", script})...)
}

type session struct {
	Name, Repo, Agent, Model, State, Branch, Sandbox, Container, Base, SaveError, SaveNote string
	StartedAt                                                                              time.Time
	ExitCode                                                                               *int
	Job                                                                                    *jobResult
	Unpushed                                                                               bool
}

type item struct {
	Number                                                                                            int
	Kind, Title, State, URL, HeadSha, PromotedURL, Base, Review, PromotedAs, Check, Proof, CopiedFrom string
	Draft                                                                                             bool
	Approved                                                                                          bool
}

func decode[T any](r result) (values []T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &values); err != nil {
		r.t.Fatalf("%v in:\n%s\nstderr:\n%s", err, r.stdout, r.stderr)
	}
	return values
}

// sessions returns those of this folder, ended ones too, oldest first.
func (u *user) sessions() []session {
	u.Helper()
	return slices.DeleteFunc(decode[session](u.forge("status", "--all", "--json").exits(0)), func(s session) bool { return s.Repo != u.dir })
}

func (u *user) session(name string) session {
	u.Helper()
	for _, s := range u.sessions() {
		if s.Name == name {
			return s
		}
	}
	u.Fatalf("status does not list %s", name)
	return session{}
}

// items returns the repository's PRs and issues, newest first.
func (u *user) items() []item {
	u.Helper()
	return decode[item](u.forge("list", "--json").exits(0))
}

// fingerprint covers every byte and mode of the folder, git's own files included.
func (u *user) fingerprint() string {
	u.Helper()
	var listing strings.Builder
	must(u, filepath.Walk(u.dir, func(path string, info os.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path)
		listing.WriteString(path + " " + info.Mode().String() + " " + string(content) + "\n")
		return nil
	}))
	return listing.String()
}

func contains(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

func lacks(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%q is in:\n%.4000s", phrase, text)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// eventually waits for a condition that another process brings about.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	// Most conditions run a program, so a long wait asks less often.
	for began := time.Now(); !holds(); time.Sleep(min(100*time.Millisecond+time.Since(began)/10, time.Second)) {
		if time.Since(began) > 3*time.Minute {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

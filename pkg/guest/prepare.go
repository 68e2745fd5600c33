//go:build linux

package guest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/git"
	"forge/pkg/guest/advice"
	"forge/pkg/guest/deliver"
	"forge/pkg/guest/gh"
	"forge/pkg/guest/unpack"
	"forge/pkg/model"
	"forge/pkg/text/usertext"
)

func hold(ctx context.Context, conn *wire.Conn, commits []string) (wire.None, error) {
	return wire.None{}, unpack.Hold(ctx, guestapi.HeldDir, commits, repositoryURL, func() io.Reader { return conn.ReceiveStream(ctx) })
}

// prepare makes what `git clone` and `git switch -c` would. The supervisor sends the pack,
// which it asked the forge for while this container was starting.
func prepare(ctx context.Context, conn *wire.Conn, checkout guestapi.Checkout) (wire.None, error) {
	adviser := advice.Adviser{Start: checkout.Commit, Base: checkout.Base}
	if checkout.Extras != nil {
		adviser.Filters = checkout.Extras.Filters
		if checkout.Extras.LFS {
			// That filter does run here.
			others := slices.DeleteFunc(git.Lines(adviser.Filters.Drivers), func(name string) bool { return name == "lfs" })
			adviser.Filters.Drivers = strings.Join(others, "\n")
		}
	}
	gitconfig := guestapi.File{Path: ".gitconfig", Content: globalConfig(checkout.Author)}
	if _, err := writeHomeFiles(ctx, conn, append(checkout.Files, gitconfig, adviser.File())); err != nil {
		return wire.None{}, err
	}
	if err := unpack.Checkout(ctx, checkout, repositoryURL, conn.ReceiveStream(ctx), conn.ReceiveStream(ctx)); err != nil {
		return wire.None{}, err
	}
	return wire.None{}, installHooks(checkout)
}

func writeHomeFiles(_ context.Context, _ *wire.Conn, files []guestapi.File) (wire.None, error) {
	for _, file := range files {
		if err := writeFile(guestapi.Home, file); err != nil {
			return wire.None{}, err
		}
	}
	return wire.None{}, nil
}

func writeFile(dir string, file guestapi.File) error {
	path, mode := filepath.Join(dir, file.Path), os.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	// An earlier run's file may name another model, and its agent may have left a link here.
	_ = os.Remove(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // the usual mode in a home folder
		return err
	}
	return os.WriteFile(path, []byte(file.Content), mode)
}

// globalConfig makes a bare `git push` work on any new branch.
func globalConfig(author model.Author) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ").Replace
	return fmt.Sprintf("[user]\n\tname = \"%s\"\n\temail = \"%s\"\n[push]\n\tdefault = current\n\tautoSetupRemote = true\n",
		quote(author.Name), quote(author.Email))
}

// installHooks has git run pushHook, and the hooks that the user's core.hooksPath leads to.
// That setting itself would turn off pushHook. forge's own git runs no hook, so a checkpoint never comes here.
func installHooks(checkout guestapi.Checkout) error {
	const advise = guestapi.Program + " push-hook >&2\n"
	scripts := map[string]string{"pre-push": advise}
	if checkout.Extras != nil && checkout.Extras.Hooks != "" {
		// A hook may appear later, as Husky's do in the set-up.
		find := "hook=" + usertext.ShellQuote("./"+checkout.Extras.Hooks) + `/"${0##*/}"` + "\n"
		if checkout.Extras.LFS {
			// git-lfs puts hooks of its own there, which fail without it. The guest does their work.
			scripts["bin/git-lfs"] = "exit 0\n"
			find += "PATH=" + usertext.ShellQuote(filepath.Join(checkout.Dir, ".git/hooks/bin")) + ":$PATH\n"
		}
		for _, name := range []string{
			"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg",
			"commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "post-rewrite", "pre-auto-gc",
		} {
			scripts[name] = find + `[ ! -x "$hook" ] || exec "$hook" "$@"` + "\n"
		}
		scripts["pre-push"] = find + `refs=$(cat)
pushed() { [ -z "$refs" ] || printf '%s\n' "$refs"; }
[ ! -x "$hook" ] || pushed | "$hook" "$@" || exit
pushed | ` + advise
	}
	for name, script := range scripts {
		hook := guestapi.File{Path: ".git/hooks/" + name, Content: "#!/bin/sh\n" + script, Executable: true}
		if err := writeFile(checkout.Dir, hook); err != nil {
			return err
		}
	}
	return nil
}

// pushHook reads what git is about to push: a local ref, its id, a remote ref and its id on each line.
func pushHook(stdin io.Reader, stdout io.Writer) error {
	lines := bufio.NewScanner(stdin)
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		if len(words) != 4 {
			continue
		}
		branch := strings.TrimPrefix(words[2], "refs/heads/")
		if err := deliver.CheckPush(context.Background(), git.Runner{}, branch, words[3], words[1]); err != nil {
			return fmt.Errorf("forge: %w", err)
		}
		_, _ = io.WriteString(stdout, gh.AdviceOnPush(context.Background(), words[1]))
	}
	_, _ = io.WriteString(stdout, gh.UploadLFS(context.Background()))
	return lines.Err()
}

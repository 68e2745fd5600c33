//go:build linux

package guest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/internal/git"
	"forge/pkg/internal/guestapi"
	"forge/pkg/internal/wire"
)

// prepare makes what `git clone` and `git switch -c` would. The supervisor sends the pack,
// which it asked the forge for while this container was starting.
func prepare(ctx context.Context, conn *wire.Conn, checkout guestapi.Checkout) (wire.None, error) {
	for _, file := range append(checkout.Files, guestapi.File{Path: ".gitconfig", Content: globalConfig(checkout.Author)}) {
		path := filepath.Join(guestapi.Home, file.Path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return wire.None{}, err
		}
		if err := os.WriteFile(path, []byte(file.Content), 0o644); err != nil {
			return wire.None{}, err
		}
	}
	return wire.None{}, clone(ctx, conn, checkout)
}

func clone(ctx context.Context, conn *wire.Conn, checkout guestapi.Checkout) error {
	if err := (git.Runner{}).Run(ctx, "init", "--quiet", "--initial-branch="+checkout.Branch, checkout.Dir); err != nil {
		return err
	}
	repo := git.Runner{Dir: checkout.Dir}
	if err := repo.Stream(ctx, conn.ReceiveStream(ctx), nil, "index-pack", "--stdin"); err != nil {
		return err
	}
	var refs strings.Builder
	for _, ref := range []string{"heads/" + checkout.Branch, "heads/" + checkout.Base, "remotes/origin/" + checkout.Base} {
		fmt.Fprintf(&refs, "create refs/%s\x00%s\x00", ref, checkout.Commit)
	}
	if _, err := repo.Feed(ctx, refs.String(), "update-ref", "--stdin", "-z"); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"remote", "add", "origin", guestapi.DoorURL + guestapi.RepositoryPath},
		{"symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/" + checkout.Base},
		{"-c", "checkout.workers=0", "read-tree", "--reset", "-u", "HEAD"},
	} {
		if err := repo.Run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// globalConfig makes a bare `git push` work on any new branch.
func globalConfig(author guestapi.Author) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ").Replace
	return fmt.Sprintf("[user]\n\tname = \"%s\"\n\temail = \"%s\"\n[push]\n\tdefault = current\n\tautoSetupRemote = true\n",
		quote(author.Name), quote(author.Email))
}

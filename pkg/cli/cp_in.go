package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/api/wire"
	"forge/pkg/guest/transfer"
	"forge/pkg/guest/unpack"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

func copyIn(ctx context.Context, e *env, o cpOptions) error {
	source, err := findSource(ctx, e, o.from.path)
	if err != nil {
		return err
	}
	request := api.CopyInRequest{Source: source}
	request.Path, request.Name, request.Replace = o.to.path, transfer.NameOf(o.from.path), o.force
	if request.Secrets, request.Allowed, err = secretsToCopy(e, o.from.path, source); err != nil {
		return err
	}
	// The newest session may be another by the time that the user has answered.
	session, err := findSession(ctx, e, o.to.session)
	if err != nil {
		return err
	}
	request.Session = session.Name
	feed := wire.Stream(func(_ context.Context, w io.Writer) error { return transfer.Pack(w, source) })
	reply, err := control.Converse(ctx, e.link, api.CopyIn, request, feed, nil)
	if err == nil && len(reply.InTheWay) > 0 {
		if err := confirmOverwrite(ctx, e, "the agent's", reply.InTheWay); err != nil {
			return err
		}
		request.Replace = true
		reply, err = control.Converse(ctx, e.link, api.CopyIn, request, feed, nil)
	}
	if err != nil {
		return err
	}
	reportCopy(e, session.Name+":"+reply.Target, reply.Left)
	return nil
}

// findSource returns the absolute path, with no link in it, of what the user may send.
func findSource(ctx context.Context, e *env, typed string) (string, error) {
	if _, err := transfer.Find(typed); err != nil {
		return "", err
	}
	source, cannot := workspace.Resolved(typed), fmt.Sprintf("cannot copy %q", typed)
	if transfer.InGit(source) {
		return "", problem.New(cannot+": it is git's own", "`forge sync` gives a session your commits.")
	}
	if err := workspace.RefuseLinkOut(ctx, typed); err != nil {
		return "", err
	}
	for _, own := range []string{workspace.Resolved(e.link.Paths.State), workspace.Resolved(e.link.Paths.Config)} {
		if isWithin(own, source) || isWithin(source, own) {
			return "", problem.New(cannot+": it has forge's own files", "Name the files that you need one by one.")
		}
	}
	return source, nil
}

// secretsToCopy returns the paths within source that look like secrets, and the names that let them in. It refuses any other secret.
func secretsToCopy(e *env, typed, source string) (secrets, used []string, err error) {
	e.console.Progress("looking for secrets in the files to copy")
	defer e.console.Done()
	allowed := e.loader.lists.addTo("allow-secret", nil)
	if e.repo != nil && !e.loader.lists.drops("allow-secret") {
		for _, name := range e.config.AllowedSecrets {
			allowed = append(allowed, filepath.Join(e.repo.Root, name))
		}
	}
	var refused, reasons []string
	visit := func(name string, reason error) {
		_, below, _ := strings.Cut(name, "/")
		file, shown := filepath.Join(source, below), filepath.Join(typed, below)
		i := slices.IndexFunc(allowed, func(path string) bool { return path != "" && isWithin(workspace.Resolved(path), file) })
		switch {
		case transfer.InGit(below):
		case i >= 0:
			secrets, used = append(secrets, below), append(used, filepath.Base(allowed[i]))
		case !slices.Contains(refused, shown):
			refused, reasons = append(refused, shown), append(reasons, fmt.Sprintf("%s looks like a secret: %v", shown, reason))
		}
	}
	// A link to a file is judged by its own name too.
	paths := []string{source}
	if _, err := os.Readlink(typed); err == nil {
		paths = append(paths, typed)
	}
	for _, path := range paths {
		if err := workspace.CopyOf(path).Secrets(visit); err != nil {
			return nil, nil, err
		}
	}
	if len(refused) > 0 {
		return nil, nil, refuseSecrets(refused, reasons)
	}
	return sortedOnce(secrets), sortedOnce(used), nil
}

func isWithin(folder, path string) bool { return folder == "/" || unpack.Paths{folder}.Cover(path) }

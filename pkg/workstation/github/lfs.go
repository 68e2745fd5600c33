package github

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/lfs"
	"forge/pkg/git/worktree"
	"forge/pkg/text/problem"
)

// LFS runs the user's git-lfs against a remote, with their settings and login. It does so in an empty repository,
// because theirs may have an agent's .lfsconfig checked out, and git-lfs would write into it.
type LFS struct {
	// HasURL means that the user's settings name the LFS server, and HasExtensions that they have programs transform the content.
	HasURL, HasExtensions bool

	remote Remote
	git    git.Runner
	store  lfs.Store
}

// lfsSettings begin the keys that say how git-lfs reaches a server and signs in.
var lfsSettings = []string{"lfs.", "credential.", "http.", "url.", "ssh.", "protocol.", "core.sshcommand", "core.askpass"}

// LFS prepares to send content from store, a temporary one. users is the user's repository.
func (r Remote) LFS(ctx context.Context, users git.Runner, store lfs.Store) (LFS, error) {
	client := LFS{remote: r, store: store}
	var settings []configEntry
	err := worktree.Records(ctx, users, func(record string) error {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		switch name, ofRemote := strings.CutPrefix(key, "remote."+r.Via+"."); {
		case ofRemote && (name == "lfsurl" || name == "lfspushurl"):
			key, client.HasURL = "remote."+transientRemote+"."+name, true
		case key == "lfs.url", key == "lfs.pushurl":
			client.HasURL = true
		case strings.HasPrefix(key, "lfs.extension."):
			client.HasExtensions = true
			return nil
		case key == "lfs.storage", !slices.ContainsFunc(lfsSettings, func(start string) bool { return strings.HasPrefix(key, start) }):
			return nil
		}
		settings = append(settings, configEntry{key, value})
		return nil
	}, "config", "--null", "--list")
	if err != nil {
		return client, err
	}
	client.remote.config = slices.Concat(settings, r.config, []configEntry{
		{"remote.lfsdefault", transientRemote}, {"lfs.fetchinclude", ""}, {"lfs.fetchexclude", ""},
	})
	dir := filepath.Join(string(store), "client")
	empty := git.Runner{Dir: dir, Env: []string{
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_PARAMETERS=", "GIT_CONFIG_COUNT=0",
		"GIT_LFS_SKIP_SMUDGE=0",
	}}
	// The environment must name neither the repository nor its store. git-lfs would take them for those of a remote on disk too.
	err = errors.Join(
		os.MkdirAll(dir, 0o700),
		empty.Run(ctx, "init", "--quiet", "--template="),
		empty.Run(ctx, "config", "lfs.storage", string(store)))
	if err != nil {
		return client, err
	}
	if err := empty.Run(ctx, "lfs", "version"); err != nil {
		return client, problem.New("these commits have git-lfs files, and git-lfs does not run here", "Install git-lfs, then try again.")
	}
	client.git = client.remote.attach(empty)
	return client, nil
}

// Download fails unless the server has a pointer's content.
func (l LFS) Download(ctx context.Context, p lfs.Pointer) error {
	err := l.git.Stream(ctx, strings.NewReader(p.String()), io.Discard, "lfs", "smudge")
	if err == nil && !l.store.Has(p) {
		return errors.New("git-lfs did not download it")
	}
	return l.remote.explain(err, "download git-lfs content from", "")
}

// Upload sends the content of files, unless the server has it.
func (l LFS) Upload(ctx context.Context, files []lfs.File) error {
	const perCommand = 1000
	for batch := range slices.Chunk(files, perCommand) {
		args := []string{"lfs", "push", "--object-id", transientRemote}
		for _, file := range batch {
			args = append(args, file.OID)
		}
		if err := l.git.Run(ctx, args...); err != nil {
			return l.remote.explain(err, "upload git-lfs content to", "")
		}
	}
	return nil
}

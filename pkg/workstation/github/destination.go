package github

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cli/go-gh/v2/pkg/auth"

	"forge/pkg/git"
	"forge/pkg/text/problem"
)

// Settings is what the user said about the destination. Each may be empty.
type Settings struct {
	// Remote is --remote: the remote whose repository gets the pull request or issue.
	Remote string
	// Repo is FORGE_GITHUB_REPO: owner/name, host/owner/name, a URL, or a name that Owner completes.
	Repo string
	// Owner is FORGE_GITHUB_OWNER.
	Owner string
}

// Destination is where a promotion goes. Base and Head are on one host, and differ only for a fork.
type Destination struct {
	// Base is where the pull request or issue is opened.
	Base Remote
	// Head is where the branch is pushed.
	Head Remote
}

// Resolve works out the destination for the user's repository. It makes no request and writes nothing.
func Resolve(ctx context.Context, repo git.Runner, settings Settings) (Destination, error) {
	cfg, err := readRemoteConfig(ctx, repo)
	if err != nil {
		return Destination{}, err
	}
	remotes := cfg.onGitHub(ctx, repo)
	if settings.Remote != "" && named(remotes, settings.Remote) == nil {
		return Destination{}, unusable(cfg, settings.Remote)
	}
	if len(remotes) == 0 {
		return fromSettings(ctx, repo, settings)
	}
	chosen, err := chooseBase(remotes, settings.Remote)
	if err != nil {
		return Destination{}, err
	}
	base := chosen.fetch
	if target, ok := parseName(chosen.resolved, base.Host); ok && settings.Remote == "" && target.Host == base.Host && !target.Is(base.Repo) {
		base = builtRemote(target)
	}
	if err := settings.agreeWith(base); err != nil {
		return Destination{}, err
	}
	candidates := []string{cfg.last("pushdefault"), "origin"}
	if settings.Remote != "" {
		candidates = candidates[:1]
	}
	for _, name := range candidates {
		if remote := named(remotes, name); remote != nil && remote.fetch.Host == base.Host {
			chosen = remote
			break
		}
	}
	if chosen.push == nil {
		return Destination{}, problem.New(fmt.Sprintf("remote %q has no push URL on %s", chosen.fetch.Via, base.Host),
			"Name the remote to push to with `git config remote.pushDefault NAME`, or correct its pushurl.")
	}
	return Destination{Base: base, Head: *chosen.push}, nil
}

// Reach returns the way to the repository OWNER/NAME on d's host: the user's own remote, if d has it.
func (d Destination) Reach(name string) (Remote, error) {
	target, ok := parsePath(d.Base.Host, name)
	switch {
	case !ok:
		return Remote{}, fmt.Errorf("%q is not the name of a GitHub repository", name)
	case target.Is(d.Head.Repo):
		return d.Head, nil
	case target.Is(d.Base.Repo):
		return d.Base, nil
	}
	return builtRemote(target), nil
}

func named(remotes []configured, name string) *configured {
	if i := slices.IndexFunc(remotes, func(r configured) bool { return r.fetch.Via == name }); i >= 0 {
		return &remotes[i]
	}
	return nil
}

// chooseBase ranks the remotes as gh does, but does not guess between ones that it has no rank for.
func chooseBase(remotes []configured, asked string) (*configured, error) {
	if asked != "" {
		return named(remotes, asked), nil
	}
	if i := slices.IndexFunc(remotes, func(r configured) bool { return r.resolved != "" }); i >= 0 {
		return &remotes[i], nil
	}
	for _, name := range []string{"upstream", "github", "origin"} {
		if remote := named(remotes, name); remote != nil {
			return remote, nil
		}
	}
	for _, other := range remotes[1:] {
		if first := remotes[0].fetch; !other.fetch.Is(first.Repo) {
			return nil, problem.New(fmt.Sprintf("remotes %q and %q are different GitHub repositories", first.Via, other.fetch.Via),
				"Choose one with --remote, or with `gh repo set-default`.")
		}
	}
	return &remotes[0], nil
}

func unusable(cfg remoteConfig, name string) error {
	if !slices.Contains(cfg.names, name) {
		return problem.New(fmt.Sprintf("there is no remote %q", name), "Give --remote one of the names that `git remote` lists.")
	}
	return problem.New(fmt.Sprintf("remote %q is not a repository on a GitHub host", name),
		"Choose another remote or, for GitHub Enterprise, run `gh auth login --hostname HOST`.")
}

func fromSettings(ctx context.Context, repo git.Runner, settings Settings) (Destination, error) {
	if settings.Repo == "" && settings.Owner == "" {
		return Destination{}, problem.New("this repository has no remote on GitHub",
			"Add one with `git remote add`, or set FORGE_GITHUB_REPO to OWNER/NAME. "+
				"For GitHub Enterprise, run `gh auth login --hostname HOST` first.")
	}
	if settings.Repo == "" {
		// The common directory gives every linked worktree the same name.
		dir, err := repo.Output(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
		if err != nil {
			return Destination{}, err
		}
		settings.Repo = filepath.Base(strings.TrimSuffix(dir, ".git"))
	}
	host, _ := auth.DefaultHost()
	target, err := settings.target(auth.NormalizeHostname(host))
	if err != nil {
		return Destination{}, err
	}
	remote := builtRemote(target)
	return Destination{Base: remote, Head: remote}, nil
}

func (s Settings) target(defaultHost string) (Repo, error) {
	name := s.Repo
	if s.Owner != "" && !strings.Contains(name, "/") {
		name = s.Owner + "/" + name
	}
	target, ok := parseName(name, defaultHost)
	if !ok {
		return Repo{}, problem.New(fmt.Sprintf("%q is not the name of a GitHub repository", redact(name)),
			"Set FORGE_GITHUB_REPO to OWNER/NAME, or to HOST/OWNER/NAME for a host that gh is logged in to.")
	}
	return target, nil
}

func (s Settings) agreeWith(base Remote) error {
	key := "FORGE_GITHUB_REPO"
	if s.Repo == "" {
		if s.Owner == "" {
			return nil
		}
		// The folder's name is only a guess at what the remote states.
		key, s.Repo = "FORGE_GITHUB_OWNER", base.Name
	}
	target, err := s.target(base.Host)
	if err != nil || target.Is(base.Repo) {
		return err
	}
	return problem.New(fmt.Sprintf("%s points to %s, but this repository's remotes point to %s", key, target, base.Repo),
		fmt.Sprintf("Unset %s, or choose a remote that agrees with it using --remote.", key))
}

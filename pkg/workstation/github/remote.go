package github

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"

	"github.com/cli/go-gh/v2/pkg/config"

	"forge/pkg/git"
	"forge/pkg/text/usertext"
)

// Remote is a repository and the way that git reaches it.
type Remote struct {
	Repo
	// Via names the user's git remote. It is empty if forge built the URL.
	Via string

	// The URLs are as configured, so that git applies the user's rewrites. They may hold a token.
	url, pushURL string
	config       []configEntry
}

type configEntry struct{ key, value string }

// configured is one of the user's remotes whose URL is on GitHub.
type configured struct {
	fetch Remote
	// push is nil if none of its push URLs is on GitHub.
	push *Remote
	// resolved is what `gh repo set-default` recorded: "base", or a repository's name.
	resolved string
}

// remoteConfig is the remote section of git's configuration.
type remoteConfig struct {
	values map[string][]string
	// names are those of the remotes that have a URL, in the order they are configured.
	names []string
}

func (c remoteConfig) last(key string) string {
	if values := c.values[key]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func readRemoteConfig(ctx context.Context, repo git.Runner) (remoteConfig, error) {
	c := remoteConfig{values: map[string][]string{}}
	out, err := repo.Output(ctx, "config", "--null", "--get-regexp", `^remote\.`)
	if err != nil && !git.Exited(err, 1) {
		return c, err
	}
	for entry := range strings.SplitSeq(out, "\x00") {
		key, value, _ := strings.Cut(strings.TrimPrefix(entry, "remote."), "\n")
		if name, isURL := strings.CutSuffix(key, ".url"); isURL && c.values[key] == nil {
			c.names = append(c.names, name)
		}
		c.values[key] = append(c.values[key], value)
	}
	return c, nil
}

// onGitHub returns the remotes that can be a destination.
func (c remoteConfig) onGitHub(ctx context.Context, repo git.Runner) (remotes []configured) {
	for _, name := range c.names {
		address := c.values[name+".url"][0] // Git fetches from a remote's first URL.
		target, ok := identify(ctx, repo, address)
		if !ok {
			continue
		}
		fetch := Remote{Repo: target, Via: name, url: address}
		for _, key := range []string{"proxy", "proxyauthmethod", "uploadpack", "receivepack"} {
			for _, value := range c.values[name+"."+key] {
				fetch.config = append(fetch.config, configEntry{"remote." + transientRemote + "." + key, value})
			}
		}
		remotes = append(remotes, configured{fetch: fetch, push: c.pushSide(ctx, repo, fetch), resolved: c.last(name + ".gh-resolved")})
	}
	return remotes
}

// pushSide picks one push URL: the fetched repository's own, else the first on its host.
func (c remoteConfig) pushSide(ctx context.Context, repo git.Runner, fetch Remote) *Remote {
	addresses := c.values[fetch.Via+".pushurl"]
	if len(addresses) == 0 {
		return &fetch
	}
	var other *Remote
	for _, address := range addresses {
		target, ok := identify(ctx, repo, address)
		if ok && target.Is(fetch.Repo) {
			fetch.pushURL = address
			return &fetch
		}
		if ok && target.Host == fetch.Host && other == nil {
			other = &Remote{Repo: target, Via: fetch.Via, url: address, pushURL: address, config: fetch.config}
		}
	}
	return other
}

// identify reads address as written, or else as insteadOf rewrites it, which expands an alias such as gh:o/r.
func identify(ctx context.Context, repo git.Runner, address string) (Repo, bool) {
	if target, ok := parseURL(address); ok {
		return target, true
	}
	rewritten, err := Remote{url: address}.attach(repo).Output(ctx, "ls-remote", "--get-url", transientRemote)
	if err != nil || rewritten == address {
		return Repo{}, false
	}
	return parseURL(rewritten)
}

// builtRemote reaches target as gh would.
func builtRemote(target Repo) Remote {
	if gitProtocol(target.Host) == "ssh" {
		return Remote{Repo: target, url: "git@" + target.Host + ":" + target.FullName() + ".git"}
	}
	remote := Remote{Repo: target, url: "https://" + target.Host + "/" + target.FullName() + ".git"}
	onPath, _ := exec.LookPath("gh")
	if gh := cmp.Or(os.Getenv("GH_PATH"), onPath); gh != "" {
		// The empty value drops the other helpers, which would otherwise store gh's token.
		key := "credential.https://" + target.Host + ".helper"
		remote.config = []configEntry{{key, ""}, {key, "!" + usertext.ShellQuote(gh) + " auth git-credential"}}
	}
	return remote
}

func gitProtocol(host string) string {
	settings, err := config.Read(nil)
	if err != nil {
		return ""
	}
	forHost, _ := settings.Get([]string{"hosts", host, "git_protocol"})
	general, _ := settings.Get([]string{"git_protocol"})
	return cmp.Or(forHost, general)
}

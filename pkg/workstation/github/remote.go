package github

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/cli/go-gh/v2/pkg/config"

	"forge/pkg/git"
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
type remoteConfig []configEntry

func (c remoteConfig) all(key string) []string {
	var values []string
	for _, entry := range c {
		if entry.key == key {
			values = append(values, entry.value)
		}
	}
	return values
}

func (c remoteConfig) last(key string) string {
	if values := c.all(key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func readRemoteConfig(ctx context.Context, repo git.Runner) (remoteConfig, error) {
	out, err := repo.Output(ctx, "config", "--null", "--get-regexp", `^remote\.`)
	if err != nil && !git.Exited(err, 1) {
		return nil, err
	}
	var entries remoteConfig
	for entry := range strings.SplitSeq(out, "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		entries = append(entries, configEntry{strings.TrimPrefix(key, "remote."), value})
	}
	return entries, nil
}

// onGitHub returns the remotes that can be a destination, in the order they are configured.
func (c remoteConfig) onGitHub(ctx context.Context, repo git.Runner) []configured {
	var remotes []configured
	var seen []string
	for _, entry := range c {
		// Git fetches from a remote's first URL.
		name, isURL := strings.CutSuffix(entry.key, ".url")
		if !isURL || slices.Contains(seen, name) {
			continue
		}
		seen = append(seen, name)
		target, ok := identify(ctx, repo, entry.value)
		if !ok {
			continue
		}
		fetch := Remote{Repo: target, Via: name, url: entry.value}
		for _, key := range []string{"proxy", "proxyauthmethod", "uploadpack", "receivepack"} {
			for _, value := range c.all(name + "." + key) {
				fetch.config = append(fetch.config, configEntry{"remote." + transientRemote + "." + key, value})
			}
		}
		remotes = append(remotes, configured{fetch: fetch, push: c.pushSide(ctx, repo, fetch), resolved: c.last(name + ".gh-resolved")})
	}
	return remotes
}

// pushSide picks one push URL: the fetched repository's own, else the first on its host.
func (c remoteConfig) pushSide(ctx context.Context, repo git.Runner, fetch Remote) *Remote {
	addresses := c.all(fetch.Via + ".pushurl")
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
	gh := os.Getenv("GH_PATH")
	if gh == "" {
		gh, _ = exec.LookPath("gh")
	}
	if gh != "" {
		// The empty value drops the other helpers, which would otherwise store gh's token.
		key := "credential.https://" + target.Host + ".helper"
		remote.config = []configEntry{{key, ""}, {key, "!'" + strings.ReplaceAll(gh, "'", `'\''`) + "' auth git-credential"}}
	}
	return remote
}

func gitProtocol(host string) string {
	settings, err := config.Read(nil)
	if err != nil {
		return ""
	}
	protocol, _ := settings.Get([]string{"hosts", host, "git_protocol"})
	if protocol == "" {
		protocol, _ = settings.Get([]string{"git_protocol"})
	}
	return protocol
}
